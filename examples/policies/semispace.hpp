// A semispace collector: each collection copies all that is live into free regions, in one pause.
#pragma once

#include <tricolor/tricolor.hpp>

namespace example {

namespace engine = tricolor::engine;
using tricolor::Address;

// [plan]
template <class Config, class Model>
class SemispacePlan final : public engine::CopyingPlan<Config> {
    using Base = engine::CopyingPlan<Config>;
    using Encoding = typename Model::Encoding;

public:
    SemispacePlan(engine::World<Config>& heap, engine::Objects<Model> objects)
        : Base(heap),
          memory_(heap.memory),
          objects_(objects),
          codec_(heap.memory.layout.heap()),
          references_(engine::typed<Config, Model>(heap.marking.references)),
          unscanned_(engine::per_bytes(heap.memory.layout, Config::alignment), heap.setup.os) {}
    // [end]

    // [allocation]
    engine::RegionRun take_regions(engine::Destination destination, std::size_t bytes,
                                   bool may_pause) override {
        keep_room_for_copies();
        const engine::RegionRun run = Base::take_regions(destination, bytes, may_pause);
        if (destination == engine::Destination::new_objects) from_space_bytes_ += run.range.size();
        return run;
    }

    void before_marking(tricolor::CollectionKind /*kind*/) override {
        to_space_ = {};
        from_space_bytes_ = 0;  // the survivors are the start of the next one
    }

    void after_resizing() override {
        const std::lock_guard lock(memory_.mutex);
        keep_room_for_copies();
    }

private:
    /// Everything may survive. As far as the heap can still grow, that is room enough.
    void keep_room_for_copies() {
        const std::size_t growth = std::min(from_space_bytes_, memory_.budget.headroom());
        memory_.budget.set_reserve(from_space_bytes_ - growth);
    }
    // [end]

    // [copying]
    Address keep(Address object) override {
        if (Address known = survivor(object); known != nullptr || object == nullptr) return known;
        const std::uint64_t header = engine::load_header(object);
        const std::size_t bytes = objects_.size(object, header);
        const bool can_move = this->spaces.can_move(object);
        if (can_move) from_space_bytes_ += bytes;
        if (!can_move || !find_room(bytes)) {
            pin(object);
            return object;
        }
        Address copy = to_space_.take(bytes);
        engine::copy_object(copy, object, bytes, header);
        engine::HeaderState::forwarded_to(copy).write(object);
        this->add_copy({copy, copy + bytes});
        unscanned_.push_back(object);
        return copy;
    }

    void pin(Address object) override {
        if (this->mark_in_place(object)) unscanned_.push_back(object);
    }

    Address survivor(Address object) override {
        if (!this->is_condemned(object)) return object;
        const engine::HeaderState header = engine::HeaderState::of(object);
        if (!header.is_normal()) return header.destination(object);
        return this->is_marked_in_place(object) ? object : nullptr;
    }

    bool find_room(std::size_t bytes) {
        if (to_space_.fits(bytes)) return true;
        memory_.budget.ensure_free_region();
        const engine::RegionRun run =
            memory_.regions.take(bytes, engine::RegionKind::movable, memory_.budget.free_bytes());
        if (run.outcome != engine::Refill::done) return false;
        to_space_ = {run.range.begin, run.range.end};
        return true;
    }
    // [end]

    // [scanning]
    void drain() override {
        while (!unscanned_.empty()) scan(unscanned_.pop_back());
    }

    /// Ephemerons wait on the address that their key had before it moved.
    void scan(Address original) {
        Fields fields{*this, survivor(original)};
        objects_.trace(fields.holder, engine::load_header(fields.holder), fields);
        if (!references_.has_waiting_ephemerons()) return;
        references_.wake_ephemerons(original,
                                    [this](void* value) { keep(engine::to_address(value)); });
    }

    void update(engine::StoredCell<Encoding>& cell) {
        const auto stored = cell.load();
        if (Address object = codec_.referent(stored))
            cell.store(codec_.retarget(stored, keep(object)));
    }
    // [end]

    // [fields]
    struct Fields {
        SemispacePlan& plan;
        Address holder;

        void field(tricolor::Slot<Encoding>& slot) { plan.update(engine::cell_of(slot)); }

        template <tricolor::Strength S, tricolor::OnClear C>
        void field(tricolor::WeakSlot<Encoding, S, C>& slot) {
            if (!plan.references_.discover(0, slot, holder, is_kept()))
                plan.update(engine::cell_of(slot));
        }

        void field(tricolor::Ephemeron<Encoding>& ephemeron) {
            if (plan.references_.discover(0, ephemeron, is_kept())) return;
            plan.update(engine::key_of(ephemeron));
            plan.update(engine::value_of(ephemeron));
        }

        void fields(auto array) {
            for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
        }

        void immovable(Address object) { engine::require_unmoved(object, plan.keep(object)); }

        [[nodiscard]] auto is_kept() const {
            return [this](void* object) {
                return plan.survivor(engine::to_address(object)) != nullptr;
            };
        }
    };
    // [end]

    engine::Memory<Config>& memory_;
    engine::Objects<Model> objects_;
    engine::Codec<Encoding> codec_;
    engine::RefProcessorOf<Config, Model>& references_;
    /// It has a place for each object that the heap could hold, so adding one cannot fail.
    engine::TableList<Address, typename Config::Os> unscanned_;
    engine::AllocationBuffer to_space_;
    std::size_t from_space_bytes_ = 0;
};

// [policy]
/// `Pieces` are barriers to measure the cost of. They must need nothing from the plan.
template <class... Pieces>
struct Semispace {
    using Spaces = engine::MovingSpaces<>;
    using Barrier = engine::Barriers<Pieces...>;

    template <class Config, class Model>
    static std::unique_ptr<engine::Plan<Config>> make_plan(engine::World<Config>& world,
                                                           engine::Objects<Model> objects) {
        return std::make_unique<SemispacePlan<Config, Model>>(world, objects);
    }
};
// [end]

}  // namespace example
