// The base of a plan that finds the live objects by copying them, in one pause.
#pragma once

#include <tricolor/plan/reference_steps.hpp>

namespace tricolor::engine {

/// It sees to roots, pins, weak references, finalizers and identity hashes, all on one thread. What
/// has been neither marked in place nor copied is dead, and the shared sweep frees it.
template <class Config>
class CopyingPlan : public Plan<Config> {
    static_assert(Config::Spaces::moves_objects && !Config::concurrent_marking,
                  "a CopyingPlan needs MovingSpaces, and a Barrier with no SatbBarrier");

public:
    using Plan<Config>::Plan;

    std::optional<Traced> trace(FunctionRef<void(Phase)> enter) final {
        World<Config>& heap = this->world;
        const auto keep_alive = [this](void* object) -> void* { return keep(to_address(object)); };
        const auto locate = [this](void* object) -> void* { return survivor(to_address(object)); };
        const auto drain_in = [&](Phase phase) {
            heap.setup.reporter.timed(phase, Activity::object_copy, 0, [this] {
                const std::uint64_t before = objects_;
                return drain(), objects_ - before;
            });
        };
        live_bytes_ = copied_bytes_ = 0;

        heap.setup.reporter.timed(Phase::starting, Activity::thread_roots, 0, [&] {
            heap.mutators.roots.for_each_pinned([this](Address object) {
                if (is_condemned(object)) pin(object);
            });
            while (heap.marking.references.scan_some_queued(keep_alive)) {
            }
            return heap.mutators.roots.relocate_all(heap.memory.layout.heap(), keep_alive);
        });
        enter(Phase::copying);
        drain_in(Phase::copying);
        const std::size_t reachable_bytes = live_bytes_;

        enter(Phase::references);
        ReferenceSteps<Config> steps(heap);
        while (const std::optional<Activity> step = steps.next(1, [] { return true; })) {
            if (step == Activity::tracing) {
                drain_in(Phase::references);
                continue;
            }
            heap.setup.reporter.timed(Phase::references, *step, 0, [&] {
                std::uint64_t items = 0;
                while (const WorkDone done = steps.work(*step, 0, locate, keep_alive))
                    items += *done;
                return items;
            });
        }
        heap.memory.regions.for_each([&](RegionIndex region, const RegionState& /*state*/) {
            this->spaces.relocate_records(region, locate);
        });
        return Traced{live_bytes_, live_bytes_ - reachable_bytes};
    }

    Reclaimed end_cycle() override {
        return {Plan<Config>::end_cycle().live_bytes, {.copied_bytes = copied_bytes_}};
    }

protected:
    /// Before anything is kept: this condemned object is live, and must not move. It may come
    /// again.
    virtual void pin(Address object) = 0;
    /// Makes an object live, and returns its address from now on. It takes any address, also one
    /// that it has returned.
    virtual Address keep(Address object) = 0;
    /// The same address, or null if nothing has kept the object.
    virtual Address survivor(Address object) = 0;
    /// Keeps all that the objects kept so far refer to.
    virtual void drain() = 0;

    /// Whether this collection decides its fate. False for a copy, and outside the heap.
    [[nodiscard]] bool is_condemned(Address object) const { return snapshot().in_snapshot(object); }

    /// For a condemned object that stays where it is. Returns false if it was marked already.
    bool mark_in_place(Address object) {
        if (!snapshot().template mark<Sharing::alone>(object)) return false;
        const std::size_t bytes = this->world.setup.objects.size(object);
        this->world.marking.building->count(0, {object, object + bytes});
        live_bytes_ += bytes;
        ++objects_;
        return true;
    }
    [[nodiscard]] bool is_marked_in_place(Address object) const {
        return snapshot().is_live(object);
    }

    /// For each copy. It lies in a region that was free when the collection began, right after the
    /// last.
    void add_copy(AddressRange copy) {
        auto& memory = this->world.memory;
        memory.regions.raise_top(memory.layout.region_of(copy.begin), copy.end);
        memory.starts.add_small(copy.begin);
        live_bytes_ += copy.size();
        copied_bytes_ += copy.size();
        ++objects_;
    }

private:
    [[nodiscard]] auto snapshot() const { return this->world.marking.building->snapshot.view(); }

    std::size_t live_bytes_ = 0;
    std::size_t copied_bytes_ = 0;
    std::uint64_t objects_ = 0;
};

}  // namespace tricolor::engine
