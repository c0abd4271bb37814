// The heap: an object model and three policies, assembled at compile time.
#pragma once

#include <vector>

#include <tricolor/heap/bound_model.hpp>
#include <tricolor/heap/handles.hpp>
#include <tricolor/heap/requirements.hpp>
#include <tricolor/heap/root_sources.hpp>
#include <tricolor/mark/card_liveness.hpp>
#include <tricolor/mark/tams_liveness.hpp>
#include <tricolor/reclaim/concurrent/concurrent_evacuation.hpp>
#include <tricolor/reclaim/paused/paused_evacuation.hpp>
#include <tricolor/reclaim/sweep/sweep.hpp>

namespace tricolor {

/// What the last completed marking found in one region.
struct RegionLiveness {
    AddressRange range;
    Address tams = nullptr;        ///< the region's top when the marking began
    std::size_t marked_bytes = 0;  ///< below that
    std::size_t live_bytes = 0;    ///< the same, and what was allocated during the marking
    std::vector<bool> live_cards;  ///< empty unless the liveness policy keeps cards
};

namespace detail {

/// What a mutator attaches to.
template <class Config>
class HeapBase {
protected:
    friend Access;

    HeapBase(const HeapOptions& options, typename Config::Model model,
             const typename Config::UserOs& os)
        : core_(make_core(options, std::move(model), os)), hold_(core_) {}

    ~HeapBase() {
        if (!hold_.has_lost_threads()) core_.end_threads();
    }

    typename Config::Core& core_;

private:
    static typename Config::Core& make_core(const HeapOptions& options,
                                            typename Config::Model model,
                                            const typename Config::UserOs& os) {
        using Binding = BoundModel<typename Config::Untyped, typename Config::Model>;
        return make_collector<typename Config::Untyped>(
            options, std::unique_ptr<const ErasedModel>(new Binding(std::move(model))), os);
    }

    Hold hold_;
};

}  // namespace detail

/// Its own functions work on any thread. Destroying it ends its threads; its objects stay until the
/// last of its mutators, handles and root sources is gone too.
template <class Model, class Liveness = CardLiveness<>, class Traversal = QueueTraversal<>,
          class Reclamation = Sweep<>, class Parts = DefaultParts>
class HeapT : public detail::HeapBase<
                  detail::TypedComposition<Model, Liveness, Traversal, Reclamation, Parts>> {
    using Config = detail::TypedComposition<Model, Liveness, Traversal, Reclamation, Parts>;

public:
    using Encoding = typename Model::Encoding;
    using Value = typename Encoding::Value;

    using Mutator = detail::Mutator<Config>;
    using Root = detail::Root<Config>;
    using RootMark = detail::RootMark<Config>;
    using GlobalRoot = detail::CellRoot<Config, true>;
    using WeakRoot = detail::CellRoot<Config, false>;
    using Pin = detail::Pin<Config>;
    using Blocked = detail::Blocked<Config>;
    using Unblocked = detail::Unblocked<Config>;
    using NoCollection = detail::NoCollection<Config>;
    using RootSource = detail::RootSource<Config>;
    using StableRootSource = detail::StableRootSource<Config>;
    using ParkedRootSource = detail::ParkedRootSource<Config>;
    using WeakRootSource = detail::WeakRootSource<Config>;
    using RootVisitor = tricolor::RootVisitor<Encoding>;
    using WeakRootVisitor = tricolor::WeakRootVisitor<Encoding>;

    static constexpr bool moves_objects = Config::Spaces::moves_objects;

    /// Throws `std::invalid_argument` for options that cannot be met, and `OutOfMemory`.
    explicit HeapT(const HeapOptions& options = {}, Model model = {},
                   const typename Parts::Os& os = {})
        : detail::HeapBase<Config>(options, std::move(model), os) {}

    [[nodiscard]] HeapStats stats() const { return collector().stats(); }
    [[nodiscard]] Phase phase() const { return collector().scheduler.ledger().phase(); }
    /// If so, the observer has been told of it too.
    [[nodiscard]] bool has_ended(CollectionTicket ticket) const {
        return collector().scheduler.ledger().reported() >= ticket.number;
    }
    [[nodiscard]] bool contains(const void* address) const {
        return this->core_.layout.contains(address);
    }
    [[nodiscard]] AddressRange addresses() const { return this->core_.layout.heap(); }
    [[nodiscard]] const Model& model() const {
        return *static_cast<const Model*>(this->core_.objects->model);
    }
    [[nodiscard]] typename Parts::Observer& observer() {
        return collector().world.setup.reporter.observer();
    }

    /// Every region that has ever been used. The result cannot change while the mutator is running.
    [[nodiscard]] std::vector<RegionLiveness> region_liveness(const Mutator& /*running*/) const {
        const auto& record = *collector().world.marking.completed;
        std::vector<RegionLiveness> regions;
        for (std::size_t i = 0; i < record.snapshot.regions(); ++i) {
            const RegionIndex index{i};
            RegionLiveness region{collector().world.memory.layout.range_of(index),
                                  record.snapshot.below_tams(index).end,
                                  record.liveness.marked_bytes(index),
                                  record.live_bytes(index),
                                  {}};
            if constexpr (requires { record.liveness.is_card_live(region.tams); }) {
                for (Address card = region.range.begin; card != region.range.end;
                     card += record.liveness.card_bytes) {
                    region.live_cards.push_back(record.liveness.is_card_live(card));
                }
            }
            regions.push_back(std::move(region));
        }
        return regions;
    }

private:
    [[nodiscard]] auto& collector() const { return this->core_.collector(); }
};

/// Concurrent and parallel, for objects that must never move.
template <class Model, class Parts = DefaultParts>
using MarkRegionHeap = HeapT<Model, CardLiveness<>, QueueTraversal<>, Sweep<>, Parts>;

/// Generational and compacting, for throughput within a pause goal.
template <class Model, class Parts = DefaultParts>
using G1Heap = HeapT<Model, CardLiveness<>, QueueTraversal<>, PausedEvacuation<>, Parts>;

/// Compacts while the program runs, for the shortest pauses.
template <class Model, class Parts = DefaultParts>
using ShenandoahHeap =
    HeapT<Model, TamsLiveness<>, QueueTraversal<>, ConcurrentEvacuation<>, Parts>;

}  // namespace tricolor
