// Reading and writing what is weakly held, and polling for what has died.
#pragma once

#include <optional>

#include <tricolor/heap/barriers.hpp>
#include <tricolor/mark/scan_loop.hpp>

namespace tricolor::detail {

/// The second layer of a `Mutator`. Nothing in it is a safepoint.
///
/// A read during marking keeps its result alive. Between the end of marking and the clearing, a
/// read of a dead referent gives zero. A write needs no barrier: the value written is live, and the
/// one it replaces matters only to whoever has read it.
template <class Config>
class WeakAccess : public StrongAccess<Config> {
    using Base = StrongAccess<Config>;

public:
    using typename Base::Encoding;
    using typename Base::Value;

    using Base::init;
    using Base::load;
    using Base::store;

    template <Strength S, OnClear C>
    [[nodiscard]] Value load(const WeakSlot<Encoding, S, C>& slot,
                             std::memory_order order = std::memory_order_relaxed) {
        static_assert(S != Strength::phantom, "a phantom slot cannot be loaded; use refers_to");
        touch(slot);
        return observe(read(slot, cell_of(slot), Base::for_load(order)));
    }

    template <Strength S, OnClear C>
    void store(WeakSlot<Encoding, S, C>& slot, Value value,
               std::memory_order order = std::memory_order_release) {
        touch(slot);
        cell_of(slot).store(this->encode(&slot, value), Base::for_store(order));
        this->after_store(&slot, value);
    }

    template <Strength S, OnClear C>
    void init(WeakSlot<Encoding, S, C>& slot, Value value) {
        store(slot, value);
    }

    /// Compares bits, without keeping the referent alive.
    template <Strength S, OnClear C>
    [[nodiscard]] bool refers_to(const WeakSlot<Encoding, S, C>& slot, Value value) const {
        const Value held = read(slot, cell_of(slot));
        // A finalizer may yet revive the referent of a phantom slot.
        return same(S == Strength::phantom ? held : unless_dead(held), value);
    }

    [[nodiscard]] Value load(const WeakCell<Encoding>& cell) { return read_root(cell_of(cell)); }

    void store(WeakCell<Encoding>& cell, Value value) {
        this->check_value(value);
        cell_of(cell).store(to_bits(value));
        if (this->thread_.barrier.remembers(address_of<Encoding>(value)))
            this->core_.roots->note_recent_weak_cell();
    }

    void store(Ephemeron<Encoding>& ephemeron, Value key, Value value) {
        std::unique_lock<std::mutex> lock;
        if (hides_dead()) [[unlikely]] {
            lock = references().lock(ephemeron);
        }
        // The value first: whoever sees the new key, which is live, must not get the old value.
        value_of(ephemeron).store(this->encode(&ephemeron, value));
        key_of(ephemeron).store(this->encode(&ephemeron, key));
        this->after_store(&ephemeron, key);
        this->after_store(&ephemeron, value);
    }

    [[nodiscard]] Value key(const Ephemeron<Encoding>& ephemeron) {
        return observe(read(ephemeron, key_of(ephemeron)));
    }

    [[nodiscard]] Value value(const Ephemeron<Encoding>& ephemeron) {
        // Pairs with the stores of the key, here and in the collector, which follow the value's.
        if (is_dead(read(ephemeron, key_of(ephemeron), acquire))) return Cell<Value>::zero();
        return observe(read(ephemeron, value_of(ephemeron)));
    }

    /// Whether that is the ephemeron's key.
    [[nodiscard]] bool refers_to(const Ephemeron<Encoding>& ephemeron, Value key) const {
        return same(unless_dead(read(ephemeron, key_of(ephemeron))), key);
    }

    /// Once the object is dead it is revived, and `next_finalizable` gives it, once for each
    /// registration. An immediate, or an address outside the heap, never dies and is ignored.
    void register_finalizer(Value object) {
        this->check_value(object);
        if (!this->core_.layout.contains(address_of<Encoding>(object))) return;
        auto& plan = *this->core_.collector().plan;
        auto& processor = plan.claims_finalizer(address_of<Encoding>(object))
                              ? typed_processor(*plan.young_references())
                              : references();
        if (!processor.register_finalizer(object)) {
            this->core_.raise_out_of_memory(OutOfMemory(sizeof(Value)));
        }
    }

    [[nodiscard]] std::optional<Value> next_finalizable() {
        const std::optional<Value> queued =
            take([](auto& from) { return from.next_finalizable(); });
        if (!queued) return std::nullopt;
        const Value object = Encoding::with_address(
            *queued, this->thread_.barrier.current(address_of<Encoding>(*queued)));
        this->keep_alive(object);
        return object;
    }

    /// An object one of whose `OnClear::notify` slots was cleared, once for each clearing.
    [[nodiscard]] std::optional<void*> next_cleared() {
        const std::optional<void*> queued = take([](auto& from) { return from.next_cleared(); });
        if (!queued) return std::nullopt;
        Address holder = this->thread_.barrier.current(to_address(*queued));
        this->thread_.barrier.log(holder);
        return holder;
    }

protected:
    using Base::Base;

    /// For a cell outside the heap.
    [[nodiscard]] Value read_root(const RootCell& cell) {
        return observe(this->read_cell(RootCodec<Encoding>{}, cell));
    }

private:
    /// The barrier for a value that has just been read from a weak place.
    [[nodiscard]] Value observe(Value value) {
        this->keep_alive(value);
        return unless_dead(value);
    }

    static bool same(Value a, Value b) {
        return Cell<Value>::to_bits(a) == Cell<Value>::to_bits(b);
    }

    static auto& typed_processor(RefProcessorBase& processor) {
        return typed<typename Config::Untyped, typename Config::Model>(processor);
    }
    [[nodiscard]] auto& references() const {
        return typed_processor(this->core_.collector().world.marking.references);
    }
    /// From the queues of either generation.
    auto take(auto next_of) {
        auto next = next_of(references());
        RefProcessorBase* young = this->core_.collector().plan->young_references();
        if (!next && young != nullptr) next = next_of(typed_processor(*young));
        return next;
    }

    [[nodiscard]] bool hides_dead() const {
        return Config::concurrent_marking && this->thread_.hides_dead_referents;
    }

    [[nodiscard]] Value read(const auto& field, const StoredCell<Encoding>& cell,
                             std::memory_order order = dependent) const {
        this->check_field(&field);
        return this->read_cell(this->codec_, cell, order);
    }

    [[nodiscard]] bool is_dead(Value value) const {
        return hides_dead() && !this->core_.is_marked(address_of<Encoding>(value));
    }
    [[nodiscard]] Value unless_dead(Value value) const {
        return is_dead(value) ? Cell<Value>::zero() : value;
    }

    template <Strength S, OnClear C>
    void touch(const WeakSlot<Encoding, S, C>& slot) const {
        if constexpr (S == Strength::soft) references().touch(slot);
    }
};

}  // namespace tricolor::detail
