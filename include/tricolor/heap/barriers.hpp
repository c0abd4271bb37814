// Reading and writing strong slots, with the barriers that the composition needs.
#pragma once

#include <span>
#include <string>

#include <tricolor/heap/heap_core.hpp>

namespace tricolor::detail {

/// The first layer of a `Mutator`. Nothing in it is a safepoint.
///
/// While a marking runs, every value that a write replaces is logged. The order of log and write
/// is free, because the marking cannot end before this thread's next safepoint.
///
/// While objects are copied beside the mutators, a read gives only new copies, and heals the cell.
/// So no write stores an old copy, and a cell that has been healed stays so.
template <class Config>
class StrongAccess : Stationary {
public:
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;

    /// Dependency-ordered, unless `order` asks for more.
    [[nodiscard, gnu::always_inline]] Value load(
        const Slot<Encoding>& slot, std::memory_order order = std::memory_order_relaxed) const {
        check_field(&slot);
        return read_cell(codec_, Access::cell(slot), for_load(order));
    }

    /// A release, unless `order` asks for sequential consistency.
    [[gnu::always_inline]] void store(Slot<Encoding>& slot, Value value,
                                      std::memory_order order = std::memory_order_release) {
        auto& cell = Access::cell(slot);
        const auto stored = encode(&slot, value);
        if (is_marking()) [[unlikely]] {
            log(codec_.decode(cell.load()));
        }
        cell.store(stored, for_store(order));
        after_store(&slot, value);
    }

    /// For a still-zero slot of an unpublished object, with no safepoint since its allocation.
    void init(Slot<Encoding>& slot, Value value) {
        auto& cell = Access::cell(slot);
        if constexpr (Config::checked) {
            require(cell.to_bits(cell.load()) == 0,
                    "init was used on a slot that already holds a value");
            check_field(&slot);
            require(is_in_newest(&slot) || thread_.has_many_new, "init was used after a safepoint");
            require(!is_in_newest(&slot) || !thread_.is_newest_published,
                    "init was used on a published object");
        }
        cell.initialize(encode(&slot, value));
        if constexpr (Config::is_generational) {
            if (thread_.local.may_be_old) [[unlikely]] {
                after_old_init(&slot, value);
            }
        }
    }

    Value exchange(Slot<Encoding>& slot, Value value,
                   std::memory_order order = std::memory_order_acq_rel) {
        heal_before_swap(slot);
        const Value old = codec_.decode(
            Access::cell(slot).exchange(encode(&slot, value), at_least_acq_rel(order)));
        keep_alive(old);
        after_store(&slot, value);
        return old;
    }

    /// Never fails spuriously. On failure `expected` gets what the slot holds.
    bool compare_exchange(Slot<Encoding>& slot, Value& expected, Value desired,
                          std::memory_order order = std::memory_order_acq_rel) {
        heal_before_swap(slot);
        const bool was_published = thread_.is_newest_published;
        auto seen = codec_.encode(expected);
        const bool swapped = Access::cell(slot).compare_exchange(seen, encode(&slot, desired),
                                                                 at_least_acq_rel(order));
        expected = codec_.decode(seen);
        if (Config::checked && !swapped) thread_.is_newest_published = was_published;
        if (!swapped) return false;
        keep_alive(expected);
        after_store(&slot, desired);
        return true;
    }

    /// The spans have the same length, and may overlap. Each slot is copied atomically.
    void copy(std::span<Slot<Encoding>> to, std::span<const Slot<Encoding>> from) {
        require(to.size() == from.size(), "copy was given spans of different lengths");
        if (to_integer(to.data()) <= to_integer(from.data())) {
            for (std::size_t i = 0; i < to.size(); ++i) store(to[i], load(from[i]));
        } else {
            for (std::size_t i = to.size(); i-- != 0;) store(to[i], load(from[i]));
        }
    }

    void fill(std::span<Slot<Encoding>> to, Value value) {
        for (Slot<Encoding>& slot : to) store(slot, value);
    }

protected:
    friend Access;

    StrongAccess(HeapCore<Config>& core, std::string name)
        : core_(core),
          hold_(core),
          codec_(core.world.memory.layout.heap()),
          thread_(std::move(name), core.world.memory.starts, bytes_of(*this), core.world.setup.os) {
    }

    static std::memory_order for_load(std::memory_order order) {
        return order == relaxed || order == std::memory_order_consume ? dependent : order;
    }
    static std::memory_order for_store(std::memory_order order) {
        return order == seq_cst ? seq_cst : release;
    }

    /// The load barrier. Every value that leaves a cell for a mutator passes through it.
    [[nodiscard, gnu::always_inline]] Value read_cell(const auto& codec, const auto& cell,
                                                      std::memory_order order = dependent) const {
        const Value value = codec.decode(cell.load(order));
        if constexpr (Config::evacuates_concurrently) {
            if (is_being_evacuated(address_of<Encoding>(value))) [[unlikely]] {
                return heal(codec, cell, value);
            }
        }
        return value;
    }

    /// The same for an object that has been taken out of a queue.
    [[nodiscard]] Address new_copy_of(Address object) const {
        if constexpr (Config::evacuates_concurrently) {
            if (is_being_evacuated(object)) return core_.reclaimer.evacuate(thread_.local, object);
        }
        return object;
    }

    [[nodiscard]] bool is_marking() const {
        if constexpr (Config::concurrent_marking) return thread_.satb.active();
        return false;
    }

    /// Sees to it that a running marking finds `value`.
    void keep_alive(Value value) {
        if (is_marking()) [[unlikely]] {
            log(value);
        }
    }

    [[gnu::always_inline]] void after_store(const void* field, Value value) {
        if constexpr (Config::is_generational) {
            core_.reclaimer.after_store(thread_.local, field, address_of<Encoding>(value));
        }
    }

    /// The form in which `field` is to hold `value`.
    [[nodiscard]] auto encode(const void* field, Value value) {
        check_field(field);
        check_value(value);
        if constexpr (Config::checked) {
            core_.slot_checks.require_traced(to_address(field));
            thread_.is_newest_published |=
                is_in_newest(address_of<Encoding>(value)) && !is_in_newest(field);
        }
        if constexpr (NarrowEncoding<Encoding>) {
            Address object = address_of<Encoding>(value);
            require(object == nullptr || core_.world.memory.layout.contains(object),
                    "a narrow slot cannot hold an address outside the heap");
        }
        return codec_.encode(value);
    }

    void check_field(const void* field) const {
        if constexpr (Config::checked) {
            core_.check_owner(thread_);
            thread_.require_running();
            require(core_.world.memory.layout.contains(field),
                    "a slot lies outside this mutator's heap");
            require(!is_poisoned(align_down(to_address(field), sizeof(poison_word))),
                    "a slot of a dead object was used; was it kept across a safepoint outside any "
                    "root?");
            if constexpr (Config::evacuates_concurrently) {
                require(!thread_.local.armed || !core_.reclaimer.from_space().is_in_old_copy(field),
                        "a slot of an old copy was used; was it kept across a safepoint outside "
                        "any root?");
            }
        }
    }

    void check_value(Value value) const {
        if constexpr (Config::checked) {
            Address object = address_of<Encoding>(value);
            if (!core_.world.memory.layout.contains(object)) return;
            require(!is_poisoned(object),
                    "a dead object was stored; was it kept across a safepoint outside any root?");
            if constexpr (Config::evacuates_concurrently) {
                require(!thread_.local.armed || !core_.reclaimer.from_space().is_old_copy(object),
                        "an old copy was stored; was it kept across a safepoint outside any root?");
            }
            core_.slot_checks.require_start(object);
        }
    }

    HeapCore<Config>& core_;
    Hold hold_;
    [[no_unique_address]] Codec<Encoding> codec_;
    MutatorThread<Config> thread_;

private:
    [[nodiscard]] bool is_in_newest(const void* address) const {
        return thread_.newest_object.contains(address);
    }

    static std::memory_order at_least_acq_rel(std::memory_order order) {
        return order == seq_cst ? seq_cst : acq_rel;
    }

    [[nodiscard, gnu::always_inline]] bool is_being_evacuated(Address object) const {
        return thread_.local.armed && thread_.local.old_copies.contains(object);
    }

    template <class AnyCodec, class Stored>
    [[gnu::noinline]] Value heal(AnyCodec codec, const Cell<Stored>& cell, Value seen) const {
        Address current = core_.reclaimer.evacuate(thread_.local, address_of<Encoding>(seen));
        return thread_.local.old_copies.template heal<Encoding>(
            codec, const_cast<Cell<Stored>&>(cell), seen, current);
    }

    /// So that the swap neither gives an old copy nor fails because of one.
    void heal_before_swap(const Slot<Encoding>& slot) const {
        if constexpr (Config::evacuates_concurrently) (void)load(slot);
    }

    [[gnu::noinline]] void after_old_init(const void* field, Value value) {
        after_store(field, value);
    }

    [[gnu::noinline]] void log(Value value) {
        if constexpr (Config::concurrent_marking) {
            Address object = address_of<Encoding>(value);
            if (object != nullptr) core_.world.marking.marker.log(thread_.satb, object);
        }
    }
};

}  // namespace tricolor::detail
