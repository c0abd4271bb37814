// A heap's copy of the user's model, and the code that is compiled for it.
#pragma once

#include <tricolor/mark/scan_loop.hpp>
#include <tricolor/plan/fields.hpp>
#include <tricolor/plan/plan.hpp>

namespace tricolor::detail {

template <class Config, class Model>
class BoundModel final : public ModelBinding<Config> {
    using Encoding = typename Model::Encoding;
    using Value = typename Encoding::Value;

public:
    explicit BoundModel(Model given) : model_(std::move(given)) {
        this->model = &model_;
        this->has_owners = HasOwners<Model>;
        this->has_dispose = HasDispose<Model>;
        this->slot_bytes = sizeof(Slot<Encoding>);
        if constexpr (requires { Encoding::max_heap_bytes; })
            this->max_heap_bytes = Encoding::max_heap_bytes;
    }

    [[nodiscard]] std::size_t size(Address object, std::uint64_t header) const noexcept override {
        return objects().size(object, header);
    }
    void skip_objects(std::span<AddressRange> ranges) const override {
        for (AddressRange& range : ranges) range.begin += objects().size(range.begin);
    }
    [[nodiscard]] Address referent(ValueBits value) const override {
        return RootCodec<Encoding>::referent(value);
    }
    [[nodiscard]] ValueBits retarget(ValueBits value, void* address) const override {
        return RootCodec<Encoding>::retarget(value, address);
    }
    void trace_roots(std::span<RootEntry> values, RootTracer& tracer) const override {
        trace_values<Encoding, /*AreCells=*/true>(tracer, values.data(), values.size(),
                                                  sizeof(RootEntry));
    }

    void for_each_address(
        [[maybe_unused]] std::span<const std::uintptr_t> words, [[maybe_unused]] AddressRange heap,
        [[maybe_unused]] FunctionRef<void(std::size_t, Address)> visit) const override {
        if constexpr (Config::ambiguous_roots) {
            for (std::size_t i = 0; i < words.size(); ++i) {
                for_each_reading(words[i], heap, [&](Address address) {
                    if (heap.contains(address)) visit(i, address);
                });
            }
        }
    }

    void for_each_reference(
        [[maybe_unused]] Address object, [[maybe_unused]] AddressRange heap,
        [[maybe_unused]] FunctionRef<void(AddressRange, Address)> visit) const override {
        if constexpr (Config::checked) {
            const Codec<Encoding> codec(heap);
            auto cells = every_cell<Encoding>(
                [&](const StoredCell<Encoding>& cell, Address field) {
                    visit({field, bytes_of(cell).end}, codec.referent(cell.load()));
                },
                [&](Address immovable) { return visit({}, immovable), immovable; },
                [&](Address owner) {
                    this->relocate_places(
                        owner, [&](void* held) { return visit({}, to_address(held)), held; });
                });
            objects().trace(object, load_header(object), cells);
        }
    }

    bool scan_places([[maybe_unused]] Address object,
                     [[maybe_unused]] PlacePass& pass) const noexcept override {
        if constexpr (HasOwners<Model>) return objects().scan_places(object, pass);
        return false;
    }

    [[nodiscard]] std::size_t dispose([[maybe_unused]] Address object) const noexcept override {
        if constexpr (HasDispose<Model>)
            return model_.dispose(static_cast<void*>(object), load_header(object));
        return 0;
    }

    [[nodiscard]] std::unique_ptr<RefProcessorBase> make_references(
        AddressRange heap, unsigned workers, const typename Config::Os& os) const override {
        return std::unique_ptr<RefProcessorBase>(
            new RefProcessorOf<Config, Model>(heap, workers, os));
    }
    [[nodiscard]] std::unique_ptr<MarkLoop<Config>> make_mark_loop(
        AddressRange heap, RefProcessorBase& references) const override {
        return std::unique_ptr<MarkLoop<Config>>(
            new ScanLoop<Config, Model>(objects(), heap, references));
    }
    [[nodiscard]] std::unique_ptr<Plan<Config>> make_plan(World<Config>& world) const override {
        return Config::Reclamation::make_plan(world, objects());
    }

private:
    [[nodiscard]] Objects<Model> objects() const { return Objects<Model>(model_); }

    /// A compiler may keep a reference as an address, as a value, or as a slot stores it.
    static void for_each_reading(std::uintptr_t word, [[maybe_unused]] AddressRange heap,
                                 const auto& offer) {
        const auto offer_other = [&](Address address) {
            if (address != from_integer(word)) offer(address);
        };
        offer(from_integer(word));
        // A loop may keep nothing of an array but its end.
        if (word % Config::alignment == 0) offer(from_integer(word - 1));
        if constexpr (sizeof(Value) <= sizeof word) {
            for (const Value value : parts_of<Value>(word))
                offer_other(address_of<Encoding>(value));
        } else {
            static_assert(
                requires { Encoding::address_mask; },
                "with ambiguous roots, a value that is wider than a pointer lies in two registers; "
                "its encoding needs `address_mask`, to say that the lower is an address");
        }
        if constexpr (NarrowEncoding<Encoding>) {
            for (const auto stored : parts_of<typename Encoding::Stored>(word))
                offer_other(Codec<Encoding>(heap).referent(stored));
        }
    }

    template <class Part>
    static auto parts_of(std::uintptr_t word) {
        return std::bit_cast<std::array<Part, sizeof word / sizeof(Part)>>(word);
    }

    const Model model_;
};

}  // namespace tricolor::detail
