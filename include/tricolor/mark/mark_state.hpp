// The grey objects of a running marking, and how they pass between workers.
#pragma once

#include <algorithm>
#include <array>

#include <tricolor/base/fixed_array.hpp>
#include <tricolor/mark/mark_loop.hpp>
#include <tricolor/mark/mark_task.hpp>
#include <tricolor/mark/marking_record.hpp>
#include <tricolor/mark/owner_marking.hpp>
#include <tricolor/mark/remembered_roots.hpp>
#include <tricolor/mark/rescan_set.hpp>
#include <tricolor/work/work_stack.hpp>

namespace tricolor::engine {

/// Invariant: a marked object that is not yet scanned has a task on a worker's stack or in the
/// queues, or is still to be handed out:  in the frontier, or in `rescans`.
template <class Config>
class MarkState {
public:
    using Layout = typename Config::Layout;
    using Record = MarkingRecord<Config>;
    using Queues = typename Config::template TaskQueueSet<MarkTask>;

    /// Its stack is empty whenever it is not at work.
    struct alignas(cache_line_bytes) Worker : WorkStack<MarkTask, Queues> {
        Worker() {}  // NOLINT(modernize-use-equals-default): or the stack would be zeroed

        AddressRange unscanned;  // from its local finger to the TAMS of that region
        std::uint64_t scanned = 0;
        std::size_t marked_bytes = 0;
        std::size_t vacant_ephemerons = 0;   // with no key that the marking judges
        std::array<Address, 8> uncounted{};  // left to the frontier, and being fetched
    };

    MarkState(const Layout& heap_layout, const ErasedModel& heap_objects, unsigned worker_count,
              const typename Config::Os& os)
        : layout(heap_layout),
          objects(heap_objects),
          queues(worker_count, os),
          frontier(heap_layout, os),
          rescans(heap_layout, os),
          owners(heap_objects),
          workers(worker_count) {
        for (unsigned id = 0; id < worker_count; ++id) workers[id].id = id;
    }

    /// Makes room on a full stack, and returns the new top.
    [[TRICOLOR_NOINLINE]] MarkTask* spill(Worker& worker) {
        worker.publish(queues, worker.depth() / 2, LeaveToRescan{this, worker.id});
        return worker.top;
    }

    void push(Worker& worker, MarkTask task) {
        if (worker.top == worker.limit()) [[unlikely]] {
            spill(worker);
        }
        *worker.top++ = task;
    }

    /// For an object that this worker has just marked.
    void queue_marked(Worker& worker, Address object) {
        if (frontier.defer(object, worker.unscanned)) {
            count(worker.id, object, objects.size(object));
        } else {
            fetch(object);
            push(worker, MarkTask::newly_marked(object));
        }
    }

    bool requeue(Worker& worker) { return worker.requeue(queues, LeaveToRescan{this, worker.id}); }
    void share(Worker& worker) { worker.share(queues, LeaveToRescan{this, worker.id}); }

    /// Leaves the worker with nothing.
    void hand_over(Worker& worker) {
        worker.publish(queues, worker.depth(), LeaveToRescan{this, worker.id});
        if (!worker.unscanned.empty()) rescans.add(worker.unscanned.begin);
        worker.unscanned = {};
    }

    /// Puts tasks on an empty stack, or at least moves the frontier on. False if it found no work.
    bool refill(Worker& worker) {
        return worker.take_own(queues) || scan_remembered(worker) || scan_bitmap(worker) ||
               worker.steal(queues);
    }

    [[nodiscard]] bool has_unqueued_work() const {
        return frontier.has_work() || !rescans.empty() ||
               (remembered != nullptr && remembered->has_work());
    }

    /// Counts an object for the worker that marked it.
    [[TRICOLOR_NOINLINE]] void count(unsigned worker, Address object, std::size_t bytes) {
        workers[worker].marked_bytes += bytes;
        record->count(worker, {object, object + bytes});
    }

    Layout layout;
    const ErasedModel& objects;
    const MarkLoop<Config>* loop = nullptr;
    Record* record = nullptr;
    RememberedRoots* remembered = nullptr;
    Queues queues;
    typename Config::Traversal::template Frontier<Layout, typename Config::Os> frontier;
    detail::RescanSet<Layout, typename Config::Os> rescans;
    OwnerMarking<Config> owners;
    FixedArray<Worker> workers;
    /// Once the queues have refused a task, arrays are scanned whole. Then only a new mark can
    /// cause another refusal, and so the rescans come to an end.
    std::atomic<bool> has_overflowed = false;

private:
    struct LeaveToRescan {
        MarkState* state;
        unsigned worker;

        [[TRICOLOR_COLD]] void operator()(MarkTask task) const {
            state->has_overflowed.store(true, relaxed);
            Address object = task.is_slice()
                                 ? state->layout.heap().begin + task.slice().object_offset
                                 : task.object();
            if (task.is_newly_marked()) state->count(worker, object, state->objects.size(object));
            state->rescans.add(object);
        }
    };

    /// A worker, as the frontier sees it.
    struct Taker {
        MarkState& state;
        Worker& worker;

        void scan(Address object) const { state.push(worker, MarkTask::found(object)); }
        void scan_region(RegionIndex region) const {
            worker.unscanned = state.record->snapshot.below_tams(region);
        }
    };

    bool scan_remembered(Worker& worker) {
        return remembered != nullptr && remembered->take([&](std::span<const FieldWindow> windows) {
            return loop->scan_old(*this, worker.id, windows);
        });
    }

    bool scan_bitmap(Worker& worker) {
        AddressRange& unscanned = worker.unscanned;
        if (unscanned.empty()) {
            if (Address from = rescans.take()) {
                unscanned = {from, record->snapshot.below_tams(layout.region_of(from)).end};
            } else if (Taker taker{*this, worker}; !frontier.take(taker)) {
                return false;
            }
            if (worker.depth() != 0) return true;
        }
        const bool reached_end =
            record->snapshot.marks().for_each_marked(unscanned, [&](Address object) {
                *worker.top++ = MarkTask::found(object);
                unscanned.begin = object + Config::alignment;
                return worker.depth() < worker.batch;
            });
        if (reached_end) unscanned = {};
        std::reverse(worker.bottom(), worker.top);
        return true;
    }
};

}  // namespace tricolor::engine
