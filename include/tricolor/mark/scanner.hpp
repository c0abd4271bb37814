// The marking loop: takes grey objects, counts them, and greys what they refer to.
#pragma once

#include <array>
#include <bit>

#include <tricolor/mark/mark_state.hpp>
#include <tricolor/model/object_model.hpp>

namespace tricolor::detail {

/// A short-lived copy of all that the loop needs. Its address never escapes, so it lives in
/// registers; the rare paths are out of line and make a scanner of their own.
template <class Config, Sharing S>
class Scanner {
    using State = MarkState<Config>;
    using Worker = typename State::Worker;
    using Encoding = typename Config::Encoding;
    using Record = CycleRecord<Config>;
    using SlowScanner = Scanner<Config, Sharing::racing>;
    static constexpr bool queues_everything = Config::Traversal::queues_everything;

public:
    Scanner(State& state, Worker& worker)
        : state_(state),
          worker_(worker),
          snapshot_(state.record->snapshot.view()),
          counter_(state.record->liveness.counter(worker.id)),
          objects_(state.objects),
          codec_(state.codec),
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

    /// Works off the stack for one quantum, and returns the bytes of the objects that it scanned.
    [[gnu::noinline, gnu::flatten]] static std::size_t run(State& state, Worker& worker) {
        return Scanner(state, worker).drain();
    }

    /// Takes any address, null too.
    void grey(Address object) {
        if (!snapshot_.template mark<S>(object)) return;
        if (state_.frontier.will_be_swept(object, worker_.unswept)) {
            __builtin_prefetch(object);
            count_later(object, deferred_++ % worker_.uncounted.size());
        } else {
            push(MarkTask::newly_marked(object));
        }
    }

private:
    template <class, Sharing>
    friend class Scanner;

    static constexpr std::size_t ring_size = Config::Traversal::prefetch_depth;
    static_assert(std::has_single_bit(ring_size), "PrefetchDepth must be a power of two");

    /// A longer array is left to slices.
    static constexpr std::size_t long_array = 512;
    /// Each slice goes through `trace` again, which would be quadratic in very many arrays.
    static constexpr std::size_t max_sliced_arrays = 64;
    /// How many array elements cost as much as one object.
    static constexpr std::size_t elements_per_unit = 4;

    /// Handles an object's fields, but only counts its long arrays.
    struct FirstPass {
        Scanner& scanner;
        Address holder;
        std::size_t long_arrays = 0;

        void field(auto& one) { scanner.follow(one, holder); }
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

    std::size_t drain() {
        std::array<MarkTask, ring_size> ring;
        std::size_t entered = 0;
        std::size_t left = 0;
        std::size_t bytes = 0;
        MarkTask last = MarkTask::newly_marked(nullptr);
        while (work_ < Config::work_quantum) {
            MarkTask task;
            if (top_ != worker_.stack.data()) [[likely]] {
                task = *--top_;
                // Where objects lie in order the hardware fetches them, and the ring would only
                // disturb that order.
                if (!task.is_near(last)) {
                    task.prefetch();
                    MarkTask& place = ring[entered++ % ring_size];
                    if (entered - left <= ring_size) {
                        place = task;
                        continue;
                    }
                    std::swap(task, place);
                    ++left;
                }
            } else if (left != entered) {
                task = ring[left++ % ring_size];
            } else {
                break;
            }
            last = task;
            bytes += execute(task);
        }
        while (entered != left) push(ring[--entered % ring_size]);
        worker_.scanned += work_;
        return bytes;
    }

    std::size_t execute(MarkTask task) {
        ++work_;
        if (task.is_slice()) [[unlikely]] {
            work_ += long_array / elements_per_unit;
            return detour(&SlowScanner::scan_slice, task.slice());
        }
        Address object = task.object();
        const std::uint64_t header = load_header(object);
        const std::size_t bytes = objects_.size(object, header);
        if (task.is_newly_marked()) count(object, bytes);
        FirstPass pass{*this, object};
        objects_.trace(object, header, pass);
        if (state_.references.has_waiting_ephemerons()) [[unlikely]] {
            detour(&SlowScanner::wake_ephemerons, object);
        }
        if (pass.long_arrays == 0) return bytes;
        return detour(&SlowScanner::begin_slices, object, pass.long_arrays);
    }

    template <class... Arguments>
    std::size_t detour(std::size_t (*path)(State&, Worker&, Arguments...), Arguments... arguments) {
        worker_.top = top_;
        const std::size_t bytes = path(state_, worker_, arguments...);
        top_ = worker_.top;
        return bytes;
    }

    [[gnu::noinline]] static std::size_t begin_slices(State& state, Worker& worker, Address object,
                                                      std::size_t long_arrays) {
        Scanner scanner(state, worker);
        const Slice whole{state.layout.offset_of(object)};
        if (long_arrays > max_sliced_arrays || !state.slicing.load(relaxed)) {
            return scanner.scan_window(object, {object, object + state.objects.size(object)});
        }
        scanner.push(MarkTask::of(whole));
        return 0;
    }

    [[gnu::noinline]] static std::size_t scan_slice(State& state, Worker& worker, Slice slice) {
        Scanner scanner(state, worker);
        Address object = state.layout.heap().begin + slice.object_offset;
        const std::size_t bytes = state.objects.size(object);
        for (; slice.can_halve(bytes); slice = slice.lower_half()) {
            const Slice upper = slice.upper_half();
            if (!upper.window(object, bytes).empty()) scanner.push(MarkTask::of(upper));
        }
        return scanner.scan_window(object, slice.window(object, bytes));
    }

    [[gnu::noinline]] static std::size_t wake_ephemerons(State& state, Worker& worker,
                                                         Address key) {
        Scanner scanner(state, worker);
        state.references.wake_ephemerons(key,
                                         [&](void* value) { scanner.grey(to_address(value)); });
        return 0;
    }

    std::size_t scan_window(Address object, AddressRange window) {
        SlicePass pass{{}, *this, object, window};
        objects_.trace(object, load_header(object), pass);
        return window.size();
    }

    void follow_all(auto array, Address holder) {
        work_ += array.size() / elements_per_unit;
        for (std::size_t i = 0; i < array.size(); ++i) follow(array[i], holder);
    }

    void follow(const StoredCell<Encoding>& cell) {
        grey(address_of<Encoding>(codec_.decode(cell.load())));
    }

    void follow(Slot<Encoding>& slot, Address /*holder*/) { follow(Access::cell(slot)); }

    template <Strength Weakness, OnClear Action>
    void follow(WeakSlot<Encoding, Weakness, Action>& slot, Address holder) {
        if (!state_.references.discover(worker_.id, slot, holder, is_marked())) {
            follow(Access::cell(slot));
        }
    }

    void follow(Ephemeron<Encoding>& ephemeron, Address /*holder*/) {
        if (state_.references.discover(worker_.id, ephemeron, is_marked())) return;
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
        if (top_ == worker_.stack.data() + State::stack_capacity) [[unlikely]] {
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
    typename Record::Marks::View snapshot_;
    decltype(std::declval<typename Record::Liveness&>().counter(0U)) counter_;
    typename Config::Objects objects_;
    Codec<Encoding> codec_;
    MarkTask* top_;
    std::size_t work_ = 0;
    std::size_t deferred_ = 0;
};

}  // namespace tricolor::detail
