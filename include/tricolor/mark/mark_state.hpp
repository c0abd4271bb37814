// The grey objects of a running marking, and how they pass between workers.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <tricolor/mark/cycle_record.hpp>
#include <tricolor/mark/mark_task.hpp>
#include <tricolor/mark/old_copies.hpp>
#include <tricolor/mark/rescan_set.hpp>
#include <tricolor/model/encoding.hpp>
#include <tricolor/work/work_stack.hpp>

namespace tricolor::detail {

/// Invariant: a marked object that is not yet scanned has a task on a worker's stack or in the
/// queues, or lies where a sweep of the bitmap is to come: ahead of a finger, or in `rescans`.
template <class Config>
class MarkState {
public:
    using Layout = typename Config::Layout;
    using Record = CycleRecord<Config>;
    using Queues = typename Config::template TaskQueueSet<MarkTask>;

    /// Its stack is empty whenever it is not at work.
    struct alignas(cache_line_bytes) Worker : WorkStack<MarkTask, Queues> {
        Worker() {}  // NOLINT(modernize-use-equals-default): or a vector would zero the stack

        AddressRange unswept;  // from its local finger to the TAMS of that region
        std::uint64_t scanned = 0;
        std::size_t marked_bytes = 0;
        std::size_t vacant_ephemerons = 0;   // with no key that the marking judges
        std::array<Address, 8> uncounted{};  // marked ahead of a finger, and being fetched
    };

    MarkState(const Layout& heap_layout, typename Config::Objects heap_objects,
              typename Config::References& processor, unsigned worker_count,
              const typename Config::Os& os)
        : layout(heap_layout),
          objects(heap_objects),
          codec(heap_layout.heap()),
          references(processor),
          queues(worker_count, os),
          frontier(heap_layout),
          rescans(heap_layout, os),
          workers(worker_count) {
        for (unsigned id = 0; id < worker_count; ++id) workers[id].id = id;
    }

    /// Makes room on a full stack, and returns the new top.
    [[gnu::noinline]] MarkTask* spill(Worker& worker) {
        worker.publish(queues, worker.depth() / 2, LeaveToRescan{this, worker.id});
        return worker.top;
    }

    void share(Worker& worker) { worker.share(queues, LeaveToRescan{this, worker.id}); }

    /// Leaves the worker with nothing.
    void hand_over(Worker& worker) {
        worker.publish(queues, worker.depth(), LeaveToRescan{this, worker.id});
        if (!worker.unswept.empty()) rescans.add(worker.unswept.begin);
        worker.unswept = {};
    }

    /// Puts tasks on an empty stack, or at least moves a finger on. False if it found no work.
    bool refill(Worker& worker) {
        return worker.take_own(queues) || sweep_bitmap(worker) || worker.steal(queues);
    }

    [[nodiscard]] bool has_bitmap_work() const {
        return frontier.has_unclaimed() || !rescans.empty();
    }

    /// Counts an object for the worker that marked it.
    [[gnu::noinline]] void count(unsigned worker, Address object, std::size_t bytes) {
        auto counter = record->liveness.counter(worker);
        workers[worker].marked_bytes += bytes;
        layout.for_each_piece(
            {object, object + bytes},
            [&](RegionIndex region, AddressRange piece) { counter.add(region, piece); });
    }

    Layout layout;
    typename Config::Objects objects;
    Codec<typename Config::Encoding> codec;
    typename Config::References& references;
    Record* record = nullptr;
    /// While `updating`, references to these are replaced as they are followed.
    [[no_unique_address]] typename Config::OldCopiesInMarking old_copies;
    bool updating = false;

    Queues queues;
    typename Config::Traversal::template Frontier<Layout> frontier;
    RescanSet<Layout, typename Config::Os> rescans;
    std::vector<Worker> workers;
    /// Once the queues have refused a task, arrays are scanned whole. Then only a new mark can
    /// cause another refusal, and so the rescans come to an end.
    std::atomic<bool> slicing = true;

private:
    struct LeaveToRescan {
        MarkState* state;
        unsigned worker;

        [[gnu::cold]] void operator()(MarkTask task) const {
            state->slicing.store(false, relaxed);
            Address object = task.is_slice()
                                 ? state->layout.heap().begin + task.slice().object_offset
                                 : task.object();
            if (task.is_newly_marked()) state->count(worker, object, state->objects.size(object));
            state->rescans.add(object);
        }
    };

    bool sweep_bitmap(Worker& worker) {
        AddressRange& unswept = worker.unswept;
        if (unswept.empty()) {
            if (Address from = rescans.take()) {
                unswept = {from, record->snapshot.old_part(layout.region_of(from)).end};
            } else if (const auto region = frontier.claim()) {
                unswept = record->snapshot.old_part(*region);
            } else {
                return false;
            }
        }
        const bool reached_end =
            record->snapshot.marks().for_each_marked(unswept, [&](Address object) {
                *worker.top++ = MarkTask::found(object);
                unswept.begin = object + Config::Objects::alignment;
                return worker.depth() < worker.batch;
            });
        if (reached_end) unswept = {};
        std::reverse(worker.bottom(), worker.top);
        return true;
    }
};

}  // namespace tricolor::detail
