// A thread's connection to a heap: allocation, headers and safepoints, above the barriers.
#pragma once

#include <string>

#include <tricolor/heap/fork_hooks.hpp>
#include <tricolor/heap/kept_arguments.hpp>
#include <tricolor/heap/owner_access.hpp>

namespace tricolor {

/// Stands for a collection that `start_collection` has begun, or found running.
struct CollectionTicket {
    std::uint64_t number = 0;  ///< as in its events; 0 if the plan never collects
};

}  // namespace tricolor

namespace tricolor::detail {

template <class Config>
class HeapBase;

/// `Heap::Mutator`. It attaches the calling thread until it is destroyed, on that same thread.
template <class Config>
class Mutator : public OwnerAccess<Config> {
    using Objects = engine::Objects<typename Config::Model>;
    static constexpr bool moves_objects = Config::Spaces::moves_objects;

public:
    using typename WeakAccess<Config>::Encoding;
    using typename WeakAccess<Config>::Value;

    /// The log uses `name` when this thread holds up a pause. Throws `std::runtime_error` if the
    /// thread has less than 24 KiB of stack left, or stops if that is too little even to throw.
    explicit Mutator(HeapBase<Config>& heap, std::string name = {})
        : OwnerAccess<Config>(Access::core(heap), std::move(name)) {
        this->core_.attach(this->thread_);
    }
    ~Mutator() { this->core_.detach(this->thread_); }

    /// A `T*` to a zeroed object of `bytes`, header included, whose default constructor and member
    /// initializers have run. A safepoint. Throws `OutOfMemory`.
    template <class T>
    [[nodiscard, TRICOLOR_INLINE]] Allocated<T> allocate(std::uint64_t header,
                                                         std::size_t bytes = sizeof(T),
                                                         AllocationOptions options = {}) {
        return initialize<T>(create<T, OnFailure::raise>(header, bytes, options), bytes);
    }

    /// The same, but returns null where that would throw.
    template <class T>
    [[nodiscard, TRICOLOR_INLINE]] Allocated<T> try_allocate(std::uint64_t header,
                                                             std::size_t bytes = sizeof(T),
                                                             AllocationOptions options = {}) {
        Address object = create<T, OnFailure::return_null>(header, bytes, options);
        return initialize<T>(object, bytes);
    }

    /// Allocates, which is a safepoint, and then runs `T(arguments...)` inside `NoCollection`.
    /// Arguments that are values, or point to objects, are roots meanwhile.
    template <class T, class... Arguments>
    [[nodiscard]] T* construct(const Allocation& allocation, Arguments&&... arguments) {
        return construct_from<T>(
            allocation, KeptArgument<Value, Arguments>(this->thread_.scoped,
                                                       std::forward<Arguments>(arguments))...);
    }

    template <class T, class... Arguments>
    [[nodiscard]] T* construct(std::uint64_t header, Arguments&&... arguments) {
        return construct<T>(Allocation{header}, std::forward<Arguments>(arguments)...);
    }

    /// Atomically replaces the header by `change(header)`, which may be called more than once and
    /// must not alter what `size` or `trace` make of it. Returns the new header.
    template <class Change>
    std::uint64_t update_header(void* object, Change&& change) {
        return swap_header(object, [&](std::uint64_t old) {
            const std::uint64_t changed = change(old);
            require((changed & Header::reserved_bits) == 0,
                    "update_header set one of the two low bits");
            return (changed & ~Objects::lent_bits) | (old & Objects::lent_bits);
        });
    }

    /// The same for the whole life of an object, whatever its tag. Any other value hashes by its
    /// bits. Where objects move and the model lends no header bits, it can throw `OutOfMemory`.
    [[nodiscard]] std::uint64_t identity_hash(Value value) {
        Address object = address_of<Encoding>(value);
        if (object == nullptr) return mix_bits(Cell<Value>::to_bits(value));
        const bool may_move = moves_objects && this->core_.layout.contains(object);
        // Where objects move, many are hashed at the same address.
        const std::uint64_t of_address =
            mix_bits(to_integer(object) + (may_move ? mix_bits(++hashes_) : 0));
        if constexpr (moves_objects && Objects::hash_mask == 0) {
            if (may_move) return hash_in_table(object, of_address);
        }
        if (Objects::hash_mask == 0 || !this->core_.layout.contains(object)) {
            return of_address;
        }
        const std::uint64_t header = swap_header(object, [&](std::uint64_t old) {
            if ((old & Objects::hash_mask) != 0) return old;
            const std::uint64_t bits = of_address & Objects::hash_mask;
            return old | (bits != 0 ? bits : Objects::hash_mask);  // zero means not yet hashed
        });
        return mix_bits(header & Objects::hash_mask);
    }

    /// Tells of memory outside the heap that objects have acquired or, if negative, given up. When
    /// it has grown by half of itself and the live bytes together, and by at least 32 MiB, the next
    /// allocation starts a collection.
    void add_external_bytes(std::ptrdiff_t delta) {
        this->core_.add_external_bytes(this->thread_, delta);
    }

    /// A safepoint. Call it in loops that do not allocate.
    void poll() { this->core_.poll(this->thread_); }

    /// One whole collection, started after this call, in a pause on all pause workers.
    void collect() { at_safepoint().collect(this->thread_); }

    /// One collection of the young objects alone: an evacuation pause, even in the middle of a
    /// cycle; or a young cycle, after any that is running. A heap that has no ages to go by
    /// collects all.
    void collect_young() { at_safepoint().serve(this->thread_, Request::collect_young); }

    /// Begins a whole concurrent cycle, unless one is running. A young one is helped to its end
    /// first. Without `concurrent_marking`, collects.
    CollectionTicket start_collection() { return {at_safepoint().start_collection(this->thread_)}; }

    /// A safepoint. Works on that collection, or waits, until `heap.has_ended(ticket)`.
    void wait_for(CollectionTicket ticket) {
        at_safepoint().wait_for(this->thread_, ticket.number);
    }

    /// Starts a cycle that is due, or works on the running one for about `budget`, and for at least
    /// one quantum. Returns whether a cycle is running afterwards.
    bool step(Duration budget) {
        this->core_.check_safepoint(this->thread_);
        this->core_.pay_any_debt(this->thread_);
        return at_safepoint().step(this->thread_, budget);
    }

    /// No collection starts by itself until each of these calls has been matched by the next, on
    /// whichever thread. The heap grows instead, and at its limit an allocation fails. One that
    /// another thread has already begun may still collect.
    void stop_collecting() { this->core_.collector().scheduler.background().stop_pacing(); }
    void restart_collecting() { this->core_.collector().scheduler.background().restart_pacing(); }

    /// From now on any thread may use it, one at a time, as the state of an interpreter is used.
    void allow_any_thread() {
        static_assert(!Config::ambiguous_roots,
                      "ambiguous roots tie a mutator to its thread's stack");
        this->thread_.is_roaming.store(true, relaxed);
    }

    /// A safepoint. For shutdown: lets `next_finalizable` give all that is still registered.
    void queue_all_finalizers() {
        auto& collector = at_safepoint().collector();
        collector.scheduler.between_cycles(this->thread_, [&] {
            collector.plan->drop_candidates();  // they have lists of registrations
            if (RefProcessorBase* young = collector.plan->young_references())
                young->queue_all_finalizers();
            collector.world.marking.references.queue_all_finalizers();
        });
    }

    /// A safepoint. Lets a running cycle end, and stops the other mutators. Until one of the next
    /// two is called, this thread must leave the heap and its handles alone.
    void before_fork() {
        this->core_.reach_safepoint(this->thread_);
        fork_hooks().before();
    }
    void after_fork_in_parent() { fork_hooks().in_parent(); }
    /// The other threads' mutators are gone, with their `Root`s and the root sources on their
    /// stacks.
    void after_fork_in_child() { fork_hooks().in_child(); }

private:
    template <class, bool>
    friend class CellRoot;

    typename Config::Core& at_safepoint() {
        this->core_.reach_safepoint(this->thread_);
        return this->core_;
    }

    ForkHooks<typename Config::Untyped> fork_hooks() {
        return {this->core_.collector(), this->thread_};
    }

    template <class T>
    [[TRICOLOR_INLINE]] Allocated<T> initialize(Address object, std::size_t bytes) {
        if constexpr (!HasNothingToInitialize<T> && std::is_default_constructible_v<T>) {
            return object != nullptr ? run_constructor<T>(object, bytes) : nullptr;
        } else if constexpr (std::is_pointer_v<Allocated<T>>) {
            return static_cast<T*>(static_cast<void*>(object));
        } else {
            return {object, &this->thread_.placed_header};
        }
    }

    template <class T>
    T* construct_from(Allocation allocation, auto&&... kept) {
        const std::size_t bytes = allocation.bytes != 0 ? allocation.bytes : sizeof(T);
        Address object = create<T, OnFailure::raise>(allocation.header, bytes, allocation.options);
        return run_constructor<T>(object, bytes, kept.get()...);
    }

    /// No collection may move the object, or size it, while it is half-built.
    template <class T, class... Arguments>
    T* run_constructor(Address object, std::size_t bytes, Arguments&&... arguments) {
        struct Building {
            Mutator& self;
            Address object;
            std::uint64_t header;
            std::size_t unfinished_bytes;
            ~Building() {
                keep_contents(object);
                // `T()` and initializers such as `header{}` have zeroed it.
                if (header_word(object) == 0) write_header(object, header);
                self.thread_.end_no_collection();
                require(
                    unfinished_bytes == 0 || self.core_.objects->size(object) == unfinished_bytes,
                    "a constructor threw before it had written the fields that size() reads");
            }
        } building{*this, object, header_word(object), align_up(bytes, Objects::alignment)};
        ++this->thread_.no_collection_scopes;
        T* built = ::new (static_cast<void*>(object)) T(std::forward<Arguments>(arguments)...);
        building.unfinished_bytes = 0;
        return built;
    }

    template <class T, OnFailure IfFull>
    [[TRICOLOR_INLINE]] Address create(std::uint64_t header, std::size_t bytes,
                                       AllocationOptions options) {
        check_object_type<T, Objects::alignment>();
        // These fold away for constant arguments.
        require((header & Header::reserved_bits) == 0, "the two low bits of a header must be zero");
        require(bytes >= sizeof(Header), "an object must be at least as large as its header");
        if constexpr (!std::is_void_v<T>) {
            require(bytes >= sizeof(T),
                    "an object was allocated with fewer bytes than its type has");
        }
        require(options.pointer_free || !options.uninitialized, "uninitialized needs pointer_free");

        constexpr std::size_t prefix = Config::prefix_bytes;
        this->core_.check_newest_object(this->thread_);
        AllocationBuffer& buffer = this->thread_.claims.buffer;
        Address object = nullptr;
        if (!(moves_objects && options.immovable) && !this->thread_.needs_attention() &&
            !this->core_.is_stressed() && buffer.fits(bytes) &&
            (prefix == 0 || buffer.fits(prefix + bytes))) [[likely]] {
            object = buffer.take(prefix + align_up(bytes, Objects::alignment)) + prefix;
            // What is zeroed next is then in the cache already.
            fetch_for_writing(from_integer(to_integer(object) + AllocationBuffer::zeroed_ahead));
        } else [[unlikely]] {
            // Built anew, or g++ puts the options into memory on the fast path.
            object = this->core_.allocate(
                this->thread_, bytes,
                {options.immovable, options.pointer_free, options.uninitialized}, IfFull);
            if (IfFull == OnFailure::return_null && object == nullptr) return nullptr;
        }
        require((header & Objects::owner_mask) == 0,
                "with has_owners, the upper half of a header must be zero");
        const bool opens = Objects::owner_mask != 0 && options.open;
        write_header(object,
                     (header & ~Objects::hash_mask) | (opens ? this->thread_.open_stamp : 0));
        if (opens && moves_objects && this->thread_.claims.may_be_old)
            this->thread_.barrier.after_open(object);
        if constexpr (Config::ambiguous_roots && !moves_objects &&
                      Config::line_bytes >= 8 * Config::alignment) {
            this->core_.starts->add_in_own_line(object);
        } else if constexpr (Config::ambiguous_roots || Config::checked) {
            this->core_.starts->add_small(object);
        }
        if constexpr (Config::checked) {
            const AddressRange extent{object, object + align_up(bytes, Objects::alignment)};
            this->core_.collector().slot_checks.on_allocation(extent);
            if (!this->thread_.has_many_new) {
                this->thread_.newest_object = extent;
                this->thread_.is_newest_published = false;
            }
        }
        return object;
    }

    std::uint64_t hash_in_table(Address object, std::uint64_t fresh) {
        auto& collector = this->core_.collector();
        const std::optional<std::uint64_t> hash =
            collector.plan->spaces.hashes.find_or_add(object, fresh);
        if (!hash) this->core_.raise_out_of_memory(OutOfMemory(sizeof fresh));
        // Young collections free their records in time.
        if (*hash == fresh && !this->thread_.barrier.remembers(object))
            collector.world.memory.external.add_record(collector.plan->spaces.hashes.record_bytes);
        return *hash;
    }

    template <class Change>
    static std::uint64_t swap_header(void* object, Change change) {
        const auto word = as_atomic(header_word(object));
        // Users build locks and once-flags on header bits, so a swap orders like one on a slot.
        for (std::uint64_t old = word.load(acquire);;) {
            const std::uint64_t tag =
                old & Header::reserved_bits;  // of an object that stays in place
            const std::uint64_t changed = change(old - tag);
            if (changed + tag == old || word.compare_exchange_weak(old, changed + tag, acq_rel))
                return changed;
        }
    }

    std::uint64_t hashes_ = to_integer(this);
};

}  // namespace tricolor::detail
