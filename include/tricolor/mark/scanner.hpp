// The marking loop: takes grey objects, counts them, and greys what they refer to.
#pragma once

#include <utility>

#include <tricolor/mark/mark_batch.hpp>
#include <tricolor/mark/mark_state.hpp>
#include <tricolor/mark/place_scanner.hpp>
#include <tricolor/mark/run_prefetcher.hpp>
#include <tricolor/mark/scan_passes.hpp>
#include <tricolor/mark/traversal.hpp>
#include <tricolor/work/prefetch_ring.hpp>

namespace tricolor::engine {

/// A short-lived copy of all that the loop needs. Its address never escapes, so it lives in
/// registers; the rare paths are out of line and make a scanner of their own.
///
/// With forwarding, it replaces each reference to a stale copy before it looks at TAMS, marks or
/// the frontier. So only new copies are marked, and a scan of the bitmap never meets a forwarded
/// object.
template <class Config, class Loop, Sharing S>
class Scanner {
    using State = MarkState<Config>;
    using Worker = typename State::Worker;
    using Encoding = typename Loop::Encoding;
    using Record = MarkingRecord<Config>;
    using Batch = detail::MarkBatch<Config::alignment>;
    using SlowScanner = Scanner<Config, Loop, Sharing::racing>;
    static constexpr bool defers = !std::is_same_v<decltype(State::frontier), NoFrontier>;
    static constexpr bool batches =
        !defers && !Worker::keeps_order && HasWords<typename Config::Bitmap>;

public:
    Scanner(State& state, Worker& worker)
        : state_(state),
          worker_(worker),
          references_(loop_of(state).references),
          snapshot_(state.record->snapshot.view()),
          counter_(state.record->liveness.counter(worker.id)),
          objects_(loop_of(state).objects),
          codec_(loop_of(state).codec),
          forwarding_(loop_of(state).forwarding),
          top_(worker.top) {}

    Scanner(const Scanner&) = delete;
    Scanner& operator=(const Scanner&) = delete;

    ~Scanner() {
        if constexpr (defers) {
            for (std::size_t i = 0; i < std::min(deferred_, worker_.uncounted.size()); ++i) {
                count_later(nullptr, i);
            }
        }
        worker_.top = top_;
    }

    /// Works off the stack for one quantum.
    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] static void run(State& state, Worker& worker) {
        if constexpr (Worker::keeps_order) {
            // A rescan must make progress even if the queues refuse every task.
            if (!state.has_overflowed.load(relaxed))
                return Scanner(state, worker).drain_in_queue_order();
        }
        Scanner(state, worker).drain();
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] static Address scan_old(
        State& state, Worker& worker, std::span<const FieldWindow> windows) {
        Scanner scanner(state, worker);
        Edges edges;
        detail::OldPass<Scanner> pass{scanner, edges};
        Address traced_whole = trace_windows(scanner.objects_, windows, state.layout.heap(), pass);
        scanner.end_runs(edges);
        worker.scanned += windows.size() + scanner.work_;
        return traced_whole;
    }

private:
    template <class, class, Sharing>
    friend class Scanner;
    friend detail::FirstPass<Scanner>;
    friend detail::SlicePass<Scanner>;
    friend detail::OldPass<Scanner>;

    static const Loop& loop_of(const State& state) { return static_cast<const Loop&>(*state.loop); }

    /// Takes any address, null too.
    [[TRICOLOR_INLINE]] void grey(Address object) {
        if (object == nullptr || joins_batch(object) || !snapshot_.template mark<S>(object)) return;
        if (state_.frontier.defer(object, worker_.unscanned)) {
            fetch(object);
            count_later(object, deferred_++ % worker_.uncounted.size());
        } else {
            push(MarkTask::newly_marked(object));
        }
    }

    static constexpr std::size_t ring_size = Config::Traversal::prefetch_depth;
    /// References wait here for their words of the bitmap.
    using Edges = PrefetchRing<Address, 2 * ring_size>;
    /// Objects that follow each other this closely are worth a batch.
    static constexpr std::size_t dense = Batch::span / 4;
    /// Each slice goes through `trace` again, which would be quadratic in very many arrays,
    /// or single fields, of which 8 count as one.
    static constexpr std::size_t max_sliced_visits = 64;

    void drain() {
        PrefetchRing<MarkTask, ring_size> ring;
        Edges edges;
        MarkTask last = MarkTask::newly_marked(nullptr);
        while (work_ < Config::work_quantum) {
            MarkTask task;
            if (top_ == worker_.bottom()) [[unlikely]] {
                if (ring.empty()) {
                    if (edges.empty()) break;
                    grey(edges.take_oldest());
                    continue;
                }
                task = ring.take_oldest();
            } else if (is_batched(top_[-1])) {
                scan_batched(edges, Config::work_quantum);
                continue;
            } else if (task = *--top_; task.is_near(last)) {
                // Where objects lie in order, the ring would only disturb that order.
                if (batches && !task.is_slice() && !batch_.covers(task.object())) {
                    move_batch(task.object(), last.object());
                }
            } else {
                prefetch(task);
                if (!ring.exchange(task)) continue;
            }
            last = task;
            execute(task, edges);
        }
        grey_all(edges);
        commit_batch();
        while (!ring.empty()) push(ring.take_newest());
        worker_.scanned += work_;
    }

    void drain_in_queue_order() {
        Edges edges;
        for (worker_.top = top_; work_ < Config::work_quantum && state_.requeue(worker_);
             worker_.top = top_) {
            top_ = worker_.top;
            execute(*--top_, edges);
            grey_all(edges);
        }
        top_ = worker_.top;
        worker_.scanned += work_;
    }

    void prefetch(MarkTask task) const {
        task.prefetch();
        // An atomic mark waits for every store before it, so those must not miss the cache.
        if constexpr (requires { counter_.prefetch(Address{}); }) counter_.prefetch(task.object());
    }

    [[nodiscard]] bool is_batched(MarkTask task) const {
        return batches && task.is_batched_in(batch_.begin(), Batch::span);
    }

    /// `commit` does the rest for these.
    void scan_batched(Edges& edges, std::size_t most_work) {
        do {
            Address object = (--top_)->object();
            ++work_;
            scan_fields(object, load_header(object), edges);
        } while (work_ < most_work && top_ != worker_.bottom() && is_batched(top_[-1]));
    }

    /// Returns false if the object lies outside the batch.
    [[TRICOLOR_INLINE]] bool joins_batch(Address object) {
        if (!batches || !batch_.covers(object)) return false;
        if (batch_.add(object)) push(MarkTask::batched(object));
        return true;
    }

    void move_batch(Address object, Address previous) {
        commit_batch();
        Address begin = align_down(object, Batch::span);
        run_.fetch_from(begin, /*descends=*/object < previous);
        if (snapshot_.layout().contains(begin))
            batch_.open(begin, snapshot_.marks().bits_at(begin) | snapshot_.exempt_at(begin));
    }

    /// Before any task leaves the stack, because a rescan would look for its mark.
    void commit_batch() {
        if constexpr (batches) {
            if (batch_.pending() != 0) {
                worker_.top = top_;
                SlowScanner::commit(state_, worker_, batch_.begin(), batch_.pending());
                top_ = worker_.top;
            }
            batch_.close();
        }
    }

    [[TRICOLOR_NOINLINE]] static void commit(State& state, Worker& worker, Address begin,
                                             std::uint64_t marks) {
        const std::uint64_t won =
            Batch::commit(state, worker, loop_of(state).objects, begin, marks);
        // They may have been scanned before their marks could be seen.
        if (loop_of(state).references.has_waiting_ephemerons()) {
            Batch::for_each(begin, won,
                            [&](Address object) { wake_ephemerons(state, worker, object); });
        }
    }

    void execute(MarkTask task, Edges& edges) {
        ++work_;
        if (task.is_slice()) [[unlikely]] {
            work_ += long_array / detail::elements_per_unit;
            return detour(&SlowScanner::scan_slice, task.slice());
        }
        Address object = task.object();
        const std::uint64_t header = load_header(object);
        if (task.is_newly_marked()) count(object, objects_.size(object, header));
        scan_fields(object, header, edges);
        if (references_.has_waiting_ephemerons()) [[unlikely]] {
            detour(&SlowScanner::wake_ephemerons, object);
        }
    }

    void scan_fields(Address object, std::uint64_t header, Edges& edges) {
        detail::FirstPass<Scanner> pass{*this, object, edges};
        objects_.trace(object, header, pass);
        work_ += pass.single_fields / detail::elements_per_unit;
        if (pass.is_owner) follow_places(object, 0);
        if (pass.long_arrays == 0) return;
        detour(&SlowScanner::begin_slices, object, pass.long_arrays + pass.single_fields / 8);
    }

    void follow_places(Address owner, std::size_t part) {
        if constexpr (Loop::has_owners) {
            commit_batch();
            worker_.top = top_;
            work_ += detail::scan_places<S>(state_, worker_, forwarding_, owner, part);
            top_ = worker_.top;
        }
    }

    template <class... Arguments>
    void detour(void (*path)(State&, Worker&, Arguments...), Arguments... arguments) {
        commit_batch();
        worker_.top = top_;
        path(state_, worker_, arguments...);
        top_ = worker_.top;
    }

    [[TRICOLOR_NOINLINE]] static void begin_slices(State& state, Worker& worker, Address object,
                                                   std::size_t visits) {
        Scanner scanner(state, worker);
        const Slice whole{state.layout.offset_of(object)};
        if (visits > max_sliced_visits || state.has_overflowed.load(relaxed)) {
            // Following runs could come back here, and so recurse without end.
            return scanner.scan_window(object, {object, object + scanner.objects_.size(object)},
                                       /*follows_runs=*/false);
        }
        scanner.push(MarkTask::of(whole));
    }

    [[TRICOLOR_NOINLINE]] static void scan_slice(State& state, Worker& worker, Slice slice) {
        Scanner scanner(state, worker);
        Address object = state.layout.heap().begin + slice.object_offset;
        if (slice.is_of_places())
            return scanner.follow_places(object, slice.node - Slice::first_part);
        scanner.scan_window(
            object,
            slice.split(object, scanner.objects_.size(object),
                        [&](Slice upper) { return scanner.push(MarkTask::of(upper)), true; }),
            /*follows_runs=*/true);
        worker.scanned += scanner.work_;
    }

    [[TRICOLOR_NOINLINE]] static void wake_ephemerons(State& state, Worker& worker, Address key) {
        Scanner scanner(state, worker);
        scanner.references_.wake_ephemerons(key,
                                            [&](void* value) { scanner.grey(to_address(value)); });
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void scan_window(Address object, AddressRange window,
                                                             bool follows_runs) {
        Edges edges;
        detail::SlicePass<Scanner> pass{{}, *this, object, edges, window, follows_runs};
        objects_.trace(object, load_header(object), pass);
        follows_runs ? end_runs(edges) : grey_all(edges);
    }

    /// What neighbouring elements refer to often lies in order too. The batch then goes along.
    void follow_run([[maybe_unused]] auto& element, Address& previous, Edges& edges) {
        if constexpr (batches && std::is_same_v<decltype(element), Slot<Encoding>&>) {
            Address object = codec_.referent(cell_of(element).load());
            if ((to_integer(object) ^ to_integer(previous)) >= Batch::span &&
                detail::is_within(dense, object, previous)) [[unlikely]]
                next_batch(object, previous, edges);
            previous = object;
        }
    }

    [[TRICOLOR_NOINLINE, TRICOLOR_FLATTEN]] void next_batch(Address object, Address previous,
                                                            Edges& edges) {
        if (top_ != worker_.bottom() && is_batched(top_[-1])) scan_batched(edges, SIZE_MAX);
        move_batch(object, previous);
    }

    void end_runs(Edges& edges) {
        grey_all(edges);
        commit_batch();
    }

    void grey_all(Edges& edges) {
        while (!edges.empty()) grey(edges.take_oldest());
    }

    void count_elements(std::size_t count) { work_ += count / detail::elements_per_unit; }

    Address update(StoredCell<Encoding>& cell) { return forwarding_.update(codec_, cell); }
    void update_weak(StoredCell<Encoding>& cell) {
        if constexpr (Loop::has_forwarding) update(cell);
    }

    void follow(StoredCell<Encoding>& cell) { grey(update(cell)); }

    void follow(Slot<Encoding>& slot, Address holder, Edges& edges) {
        Address object = update(cell_of(slot));
        if (object == nullptr || joins_batch(object)) return;
        if (!detail::is_within(detail::nearby, object, holder)) {
            snapshot_.prefetch_mark(object);
            if (!edges.exchange(object)) return;
        }
        grey(object);
    }

    template <Strength Weakness, OnClear Action>
    void follow(WeakSlot<Encoding, Weakness, Action>& slot, Address holder, Edges& /*edges*/) {
        update_weak(cell_of(slot));
        if (!references_.discover(worker_.id, slot, holder, is_marked())) {
            follow(cell_of(slot));
        }
    }

    void follow(Ephemeron<Encoding>& ephemeron, Address /*holder*/, Edges& /*edges*/) {
        update_weak(key_of(ephemeron));
        update_weak(value_of(ephemeron));
        const auto key = codec_.decode(key_of(ephemeron).load());
        if (!snapshot_.in_snapshot(address_of<Encoding>(key))) ++worker_.vacant_ephemerons;
        if (references_.discover(worker_.id, ephemeron, is_marked())) return;
        follow(key_of(ephemeron));
        follow(value_of(ephemeron));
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
            worker_.marked_bytes += bytes;
        } else {
            state_.count(worker_.id, object, bytes);
        }
    }

    /// The frontier cannot tell who marked an object, so the marker counts it, once it is fetched.
    void count_later(Address object, std::size_t place) {
        Address fetched = std::exchange(worker_.uncounted[place], object);
        if (fetched != nullptr) count(fetched, objects_.size(fetched));
    }

    State& state_;
    Worker& worker_;
    decltype(Loop::references) references_;
    typename Record::Marks::View snapshot_;
    decltype(std::declval<typename Record::Liveness&>().counter(0U)) counter_;
    decltype(Loop::objects) objects_;
    Codec<Encoding> codec_;
    [[TRICOLOR_OVERLAPS]] decltype(Loop::forwarding) forwarding_;
    MarkTask* top_;
    Batch batch_;
    detail::RunPrefetcher<Batch::span> run_;
    std::size_t work_ = 0;
    std::size_t deferred_ = 0;
};

}  // namespace tricolor::engine
