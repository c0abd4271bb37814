// The marking loop: takes grey objects, counts them, and greys what they refer to.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include <tricolor/mark/mark_batch.hpp>
#include <tricolor/mark/mark_state.hpp>
#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

/// A short-lived copy of all that the loop needs. Its address never escapes, so it lives in
/// registers; the rare paths are out of line and make a scanner of their own.
///
/// In its updating form it replaces each reference to an old copy before it looks at TAMS, marks or
/// fingers. So only new copies are marked, and a finger never meets a forwarded object.
template <class Config, Sharing S, class Forwarded = NoOldCopies>
class Scanner {
    using State = MarkState<Config>;
    using Worker = typename State::Worker;
    using Encoding = typename Config::Encoding;
    using Record = CycleRecord<Config>;
    using Batch = MarkBatch<Config::Objects::alignment>;
    using SlowScanner = Scanner<Config, Sharing::racing, Forwarded>;
    static constexpr bool queues_everything = Config::Traversal::queues_everything;

public:
    Scanner(State& state, Worker& worker)
        : state_(state),
          worker_(worker),
          references_(state.references),
          snapshot_(state.record->snapshot.view()),
          counter_(state.record->liveness.counter(worker.id)),
          objects_(state.objects),
          codec_(state.codec),
          old_copies_(state.old_copies),
          top_(worker.top) {}

    Scanner(const Scanner&) = delete;
    Scanner& operator=(const Scanner&) = delete;

    ~Scanner() {
        if constexpr (!queues_everything) {
            for (std::size_t i = 0; i < std::min(deferred_, worker_.uncounted.size()); ++i) {
                count_later(nullptr, i);
            }
        }
        worker_.top = top_;
    }

    /// Works off the stack for one quantum.
    [[gnu::noinline, gnu::flatten]] static void run(State& state, Worker& worker) {
        Scanner(state, worker).drain();
    }

    /// Takes any address, null too.
    [[gnu::always_inline]] void grey(Address object) {
        if (object == nullptr) return;
        if (queues_everything && batch_.covers(object)) {
            if (batch_.add(object)) push(MarkTask::batched(object));
            return;
        }
        if (!snapshot_.template mark<S>(object)) return;
        if (state_.frontier.will_be_swept(object, worker_.unswept)) {
            __builtin_prefetch(object);
            count_later(object, deferred_++ % worker_.uncounted.size());
        } else {
            push(MarkTask::newly_marked(object));
        }
    }

private:
    template <class, Sharing, class>
    friend class Scanner;

    static constexpr std::size_t ring_size = Config::Traversal::prefetch_depth;
    static_assert(std::has_single_bit(ring_size), "PrefetchDepth must be a power of two");

    /// How far ahead memory is fetched while objects lie in order.
    static constexpr std::ptrdiff_t run_ahead = 2048;
    /// A longer array is left to slices.
    static constexpr std::size_t long_array = 512;
    /// Each slice goes through `trace` again, which would be quadratic in very many arrays.
    static constexpr std::size_t max_sliced_arrays = 64;
    /// How many fields cost as much as one object.
    static constexpr std::size_t elements_per_unit = 4;

    /// Handles an object's fields, but only counts its long arrays.
    struct FirstPass {
        Scanner& scanner;
        Address holder;
        std::size_t long_arrays = 0;
        std::size_t single_fields = 0;

        void field(auto& one) {
            ++single_fields;
            scanner.follow(one, holder);
        }
        void immovable(Address object) { scanner.grey(object); }
        void fields(auto array) {
            if (array.size() > long_array) [[unlikely]] {
                ++long_arrays;
            } else {
                scanner.follow_all(array, holder);
            }
        }
    };

    /// Handles the elements of the long arrays that lie in a window.
    struct SlicePass : IgnoreFields {
        Scanner& scanner;
        Address holder;
        AddressRange window;

        void fields(auto array) {
            if (array.size() > long_array) scanner.follow_all(array.clipped(window), holder);
        }
    };

    void drain() {
        std::array<MarkTask, ring_size> ring{};
        std::size_t entered = 0;
        std::size_t left = 0;
        MarkTask last = MarkTask::newly_marked(nullptr);
        while (work_ < Config::work_quantum) {
            MarkTask task;
            if (top_ == worker_.bottom()) [[unlikely]] {
                if (left == entered) break;
                last = task = ring[left++ % ring_size];
            } else if (task = *--top_;
                       queues_everything && task.is_batched_in(batch_.begin(), Batch::span)) {
                ++work_;
                scan_fields(task.object(), load_header(task.object()));  // `commit` does the rest
                continue;
            } else if (task.is_near(last)) {
                // Where objects lie in order, the ring would only disturb that order.
                if (queues_everything && !task.is_slice() && !batch_.covers(task.object())) {
                    move_batch(task.object(), last.object());
                }
                last = task;
            } else {
                task.prefetch();
                std::swap(task, ring[entered++ % ring_size]);
                if (entered - left <= ring_size) continue;
                ++left;
                last = task;
            }
            execute(task);
        }
        commit_batch();
        while (entered != left) push(ring[--entered % ring_size]);
        worker_.scanned += work_;
    }

    void move_batch(Address object, Address previous) {
        commit_batch();
        Address begin = align_down(object, Batch::span);
        const std::ptrdiff_t ahead = object < previous ? -run_ahead : run_ahead;
        for (std::size_t line = 0; line < Batch::span; line += cache_line_bytes) {
            __builtin_prefetch(
                from_integer(to_integer(begin) + line + static_cast<std::size_t>(ahead)));
        }
        if (snapshot_.is_all_old({begin, begin + Batch::span})) {
            batch_.open(begin, snapshot_.word_at(begin).load(relaxed));
        }
    }

    /// Before any task leaves the stack, because a rescan would look for its mark.
    void commit_batch() {
        if (batch_.pending() != 0) {
            worker_.top = top_;
            SlowScanner::commit(state_, worker_, batch_.begin(), batch_.pending());
            top_ = worker_.top;
        }
        batch_.close();
    }

    [[gnu::noinline]] static void commit(State& state, Worker& worker, Address begin,
                                         std::uint64_t marks) {
        const auto snapshot = state.record->snapshot.view();
        // These loads do not depend on the objects' addresses, and must not come before those.
        if constexpr (!thread_sanitizer) std::atomic_thread_fence(acquire);
        marks &= ~snapshot.new_objects_at(begin);  // in a hole handed out since the batch opened
        const std::uint64_t won = marks & ~snapshot.word_at(begin).fetch_or(marks, seq_cst);
        const auto each_won = [&](auto action) {
            for (std::uint64_t rest = won; rest != 0; rest &= rest - 1) {
                action(begin + static_cast<std::size_t>(std::countr_zero(rest)) *
                                   Config::Objects::alignment);
            }
        };
        const RegionIndex region = snapshot.layout().region_of(begin);
        each_won([&, objects = state.objects,
                  counter = state.record->liveness.counter(worker.id)](Address object) {
            const std::size_t bytes = objects.size(object);
            bytes <= Config::Layout::region_bytes ? counter.add(region, {object, object + bytes})
                                                  : state.count(worker.id, object, bytes);
        });
        // They may have been scanned before their marks could be seen.
        if (state.references.has_waiting_ephemerons()) {
            each_won([&](Address object) { wake_ephemerons(state, worker, object); });
        }
    }

    void execute(MarkTask task) {
        ++work_;
        if (task.is_slice()) [[unlikely]] {
            work_ += long_array / elements_per_unit;
            return detour(&SlowScanner::scan_slice, task.slice());
        }
        Address object = task.object();
        const std::uint64_t header = load_header(object);
        if (task.is_newly_marked()) count(object, objects_.size(object, header));
        scan_fields(object, header);
        if (references_.has_waiting_ephemerons()) [[unlikely]] {
            detour(&SlowScanner::wake_ephemerons, object);
        }
    }

    void scan_fields(Address object, std::uint64_t header) {
        FirstPass pass{*this, object};
        objects_.trace(object, header, pass);
        work_ += pass.single_fields / elements_per_unit;
        if (pass.long_arrays != 0) detour(&SlowScanner::begin_slices, object, pass.long_arrays);
    }

    template <class... Arguments>
    void detour(void (*path)(State&, Worker&, Arguments...), Arguments... arguments) {
        commit_batch();
        worker_.top = top_;
        path(state_, worker_, arguments...);
        top_ = worker_.top;
    }

    [[gnu::noinline]] static void begin_slices(State& state, Worker& worker, Address object,
                                               std::size_t long_arrays) {
        Scanner scanner(state, worker);
        const Slice whole{state.layout.offset_of(object)};
        if (long_arrays > max_sliced_arrays || !state.slicing.load(relaxed)) {
            return scanner.scan_window(object, {object, object + state.objects.size(object)});
        }
        scanner.push(MarkTask::of(whole));
    }

    [[gnu::noinline]] static void scan_slice(State& state, Worker& worker, Slice slice) {
        Scanner scanner(state, worker);
        Address object = state.layout.heap().begin + slice.object_offset;
        scanner.scan_window(object,
                            slice.split(object, state.objects.size(object), [&](Slice upper) {
                                return scanner.push(MarkTask::of(upper)), true;
                            }));
    }

    [[gnu::noinline]] static void wake_ephemerons(State& state, Worker& worker, Address key) {
        Scanner scanner(state, worker);
        state.references.wake_ephemerons(key,
                                         [&](void* value) { scanner.grey(to_address(value)); });
    }

    void scan_window(Address object, AddressRange window) {
        SlicePass pass{{}, *this, object, window};
        objects_.trace(object, load_header(object), pass);
    }

    void follow_all(auto array, Address holder) {
        work_ += array.size() / elements_per_unit;
        for (std::size_t i = 0; i < array.size(); ++i) follow(array[i], holder);
    }

    Address update(StoredCell<Encoding>& cell) {
        return old_copies_.template update<Encoding>(codec_, cell);
    }
    void update_weak(StoredCell<Encoding>& cell) {
        if constexpr (!std::is_same_v<Forwarded, NoOldCopies>) update(cell);
    }

    void follow(StoredCell<Encoding>& cell) { grey(update(cell)); }

    void follow(Slot<Encoding>& slot, Address /*holder*/) { follow(Access::cell(slot)); }

    template <Strength Weakness, OnClear Action>
    void follow(WeakSlot<Encoding, Weakness, Action>& slot, Address holder) {
        update_weak(Access::cell(slot));
        if (!references_.discover(worker_.id, slot, holder, is_marked())) {
            follow(Access::cell(slot));
        }
    }

    void follow(Ephemeron<Encoding>& ephemeron, Address /*holder*/) {
        update_weak(Access::key(ephemeron));
        update_weak(Access::value(ephemeron));
        if (references_.discover(worker_.id, ephemeron, is_marked())) return;
        follow(Access::key(ephemeron));
        follow(Access::value(ephemeron));
    }

    /// Sequentially consistent, as the protocol for waiting ephemerons requires.
    [[nodiscard]] auto is_marked() const {
        return [snapshot = snapshot_](void* object) {
            return snapshot.is_live(to_address(object), seq_cst);
        };
    }

    void push(MarkTask task) {
        if (top_ == worker_.limit()) [[unlikely]] {
            commit_batch();
            worker_.top = top_;
            top_ = state_.spill(worker_);
        }
        *top_++ = task;
    }

    void count(Address object, std::size_t bytes) {
        if (bytes <= Config::Layout::region_bytes) [[likely]] {
            counter_.add(snapshot_.layout().region_of(object), {object, object + bytes});
        } else {
            state_.count(worker_.id, object, bytes);
        }
    }

    /// A finger cannot tell who marked an object, so the marker counts it, once it is fetched.
    void count_later(Address object, std::size_t place) {
        Address fetched = std::exchange(worker_.uncounted[place], object);
        if (fetched != nullptr) count(fetched, objects_.size(fetched));
    }

    State& state_;
    Worker& worker_;
    typename Config::References& references_;
    typename Record::Marks::View snapshot_;
    decltype(std::declval<typename Record::Liveness&>().counter(0U)) counter_;
    typename Config::Objects objects_;
    Codec<Encoding> codec_;
    [[no_unique_address]] Forwarded old_copies_;
    MarkTask* top_;
    Batch batch_;
    std::size_t work_ = 0;
    std::size_t deferred_ = 0;
};

}  // namespace tricolor::detail
