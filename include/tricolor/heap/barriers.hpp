// Reading and writing strong slots, through the plan's barrier.
#pragma once

#include <array>
#include <span>
#include <string>

#include <tricolor/heap/collector.hpp>
#include <tricolor/heap/composition.hpp>

namespace tricolor::detail {

/// The first layer of a `Mutator`. Nothing in it is a safepoint.
///
/// The order of logging and writing is free, because a marking cannot end before this thread's next
/// safepoint.
template <class Config>
class StrongAccess : Stationary {
    using Barrier = decltype(Config::Thread::barrier);

public:
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;

    /// Dependency-ordered, unless `order` asks for more.
    [[nodiscard, TRICOLOR_INLINE]] Value load(
        const Slot<Encoding>& slot, std::memory_order order = std::memory_order_relaxed) const {
        check_field(&slot);
        return read_cell(codec_, cell_of(slot), for_load(order));
    }

    /// A release, unless `order` asks for sequential consistency.
    [[TRICOLOR_INLINE]] void store(Slot<Encoding>& slot, Value value,
                                   std::memory_order order = std::memory_order_release) {
        auto& cell = cell_of(slot);
        const auto stored = encode(&slot, value);
        if (is_logging()) [[unlikely]] {
            log(codec_.decode(cell.load()));
        }
        cell.store(stored, for_store(order));
        after_store(&slot, value);
    }

    /// For a still-zero slot of an unpublished object, with no safepoint since its allocation.
    void init(Slot<Encoding>& slot, Value value) {
        auto& cell = cell_of(slot);
        if constexpr (Config::checked) {
            require(cell.to_bits(cell.load()) == 0,
                    "init was used on a slot that already holds a value");
            check_field(&slot);
            require(is_in_newest(&slot) || thread_.has_many_new, "init was used after a safepoint");
            require(!is_in_newest(&slot) || !thread_.is_newest_published,
                    "init was used on a published object");
        }
        cell.initialize(encode(&slot, value));
        if constexpr (Barrier::sees_inits) {
            if (thread_.claims.may_be_old) [[unlikely]] {
                after_old_init(&slot, value);
            }
        }
    }

    Value exchange(Slot<Encoding>& slot, Value value,
                   std::memory_order order = std::memory_order_acq_rel) {
        heal_before_swap(slot);
        const Value old =
            codec_.decode(cell_of(slot).exchange(encode(&slot, value), at_least_acq_rel(order)));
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
        const bool swapped =
            cell_of(slot).compare_exchange(seen, encode(&slot, desired), at_least_acq_rel(order));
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
        if (is_logging()) [[unlikely]] {
            log_all(to);
        }
        if (to_integer(to.data()) <= to_integer(from.data())) {
            for (std::size_t i = 0; i < to.size(); ++i) store_logged(to[i], load(from[i]));
        } else {
            for (std::size_t i = to.size(); i-- != 0;) store_logged(to[i], load(from[i]));
        }
    }

    void fill(std::span<Slot<Encoding>> to, Value value) {
        if (is_logging()) [[unlikely]] {
            log_all(to);
        }
        for (Slot<Encoding>& slot : to) store_logged(slot, value);
    }

protected:
    friend Access;

    StrongAccess(typename Config::Core& core, std::string name)
        : core_(core),
          hold_(core),
          codec_(core.layout.heap()),
          thread_(std::move(name), *core.starts, bytes_of(*this), *core.os) {}

    static std::memory_order for_load(std::memory_order order) {
        return order == relaxed || order == std::memory_order_consume ? dependent : order;
    }
    static std::memory_order for_store(std::memory_order order) {
        return order == seq_cst ? seq_cst : release;
    }

    /// The load barrier. Every value that leaves a cell for a mutator passes through it.
    [[nodiscard, TRICOLOR_INLINE]] Value read_cell(const auto& codec, const auto& cell,
                                                   std::memory_order order = dependent) const {
        const Value value = codec.decode(cell.load(order));
        if (thread_.barrier.may_be_stale(Encoding::address_of(value))) [[unlikely]] {
            return heal(codec, cell, value);
        }
        return value;
    }

    [[nodiscard]] bool is_logging() const { return thread_.barrier.is_logging(); }

    /// Sees to it that a running marking finds `value`.
    void keep_alive(Value value) {
        if (is_logging()) [[unlikely]] {
            log(value);
        }
    }

    [[TRICOLOR_INLINE]] void after_store(const void* field, Value value) {
        if constexpr (Config::incremental_update) keep_alive(value);
        thread_.barrier.after_store(field, address_of<Encoding>(value));
    }

    /// The form in which `field` is to hold `value`.
    [[nodiscard]] auto encode(const void* field, Value value) {
        check_field(field);
        check_value(value);
        if constexpr (Config::checked) {
            if constexpr (!requires { Config::Model::checks_own_stores; }) {
                core_.collector().slot_checks.template require_traced<typename Config::Model>(
                    to_address(field));
            }
            thread_.is_newest_published |=
                is_in_newest(address_of<Encoding>(value)) && !is_in_newest(field);
        }
        if constexpr (NarrowEncoding<Encoding>) {
            Address object = address_of<Encoding>(value);
            require(object == nullptr || core_.layout.contains(object),
                    "a narrow slot cannot hold an address outside the heap");
        }
        return codec_.encode(value);
    }

    void check_field(const void* field) const {
        if constexpr (Config::checked) {
            core_.check_owner(thread_);
            thread_.require_running();
            require(core_.layout.contains(field), "a slot lies outside this mutator's heap");
            require(!is_poisoned(align_down(to_address(field), sizeof(poison_word))),
                    "a slot of a dead object was used; was it kept across a safepoint outside any "
                    "root?");
            require(!thread_.barrier.may_be_stale(field) ||
                        !core_.collector().plan->is_in_stale_copy(field),
                    "a slot of a stale copy was used; was it kept across a safepoint outside "
                    "any root?");
        }
    }

    void check_value(Value value) const {
        if constexpr (Config::checked) {
            Address object = address_of<Encoding>(value);
            if (!core_.layout.contains(object)) return;
            require(!is_poisoned(object),
                    "a dead object was stored; was it kept across a safepoint outside any root?");
            require(
                !thread_.barrier.may_be_stale(object) || !core_.collector().plan->is_stale(object),
                "a stale copy was stored; was it kept across a safepoint outside any root?");
            core_.collector().slot_checks.require_start(object);
        }
    }

    typename Config::Core& core_;
    Hold hold_;
    [[TRICOLOR_OVERLAPS]] Codec<Encoding> codec_;
    typename Config::Thread thread_;

private:
    [[nodiscard]] bool is_in_newest(const void* address) const {
        return thread_.newest_object.contains(address);
    }

    static std::memory_order at_least_acq_rel(std::memory_order order) {
        return order == seq_cst ? seq_cst : acq_rel;
    }

    /// It gives way to any other write, since those never store a stale reference.
    template <class AnyCodec, class Stored>
    [[TRICOLOR_NOINLINE]] Value heal(AnyCodec codec, const Cell<Stored>& cell, Value seen) const {
        Address current = thread_.barrier.current(address_of<Encoding>(seen));
        if (current == address_of<Encoding>(seen)) return seen;
        const Value healed = Encoding::with_address(seen, current);
        Stored expected = codec.encode(seen);
        const_cast<Cell<Stored>&>(cell).compare_exchange(expected, codec.encode(healed));
        return healed;
    }

    /// So that the swap neither gives a stale copy nor fails because of one.
    void heal_before_swap(const Slot<Encoding>& slot) const {
        if constexpr (decltype(thread_.barrier)::tests_loads) (void)load(slot);
    }

    /// Whatever another thread has stored there since was reachable or new, and so needs no entry.
    [[TRICOLOR_INLINE]] void store_logged(Slot<Encoding>& slot, Value value) {
        cell_of(slot).store(encode(&slot, value), release);
        after_store(&slot, value);
    }

    [[TRICOLOR_NOINLINE]] void log_all(std::span<const Slot<Encoding>> slots) {
        std::array<Address, 64> objects;
        for (std::size_t count = 0; !slots.empty(); slots = slots.subspan(count)) {
            count = std::min(slots.size(), objects.size());
            for (std::size_t i = 0; i < count; ++i) {
                check_field(&slots[i]);
                objects[i] = codec_.referent(cell_of(slots[i]).load());
            }
            thread_.barrier.log_all({objects.data(), count});
        }
    }

    [[TRICOLOR_NOINLINE]] void after_old_init(const void* field, Value value) {
        after_store(field, value);
    }

    [[TRICOLOR_NOINLINE]] void log(Value value) {
        thread_.barrier.log(address_of<Encoding>(value));
    }
};

}  // namespace tricolor::detail
