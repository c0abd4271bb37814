// The part of a plan that collects some regions in a pause, without marking.
#pragma once

#include <tricolor/base/contract.hpp>
#include <tricolor/refs/ref_processor_part.hpp>

namespace tricolor::engine {

enum class YoungScope {
    young,          ///< the young objects alone
    mixed,          ///< and old regions too, as the plan sees fit
    before_marking  ///< the young objects, of which none may stay young
};

/// A base of `Plan`, with the answers of one that has no generations. A plan asks for a young
/// collection by returning `Refill::needs_pause` from `take_regions`.
class YoungCollections : Stationary {
public:
    virtual ~YoungCollections() = default;

    /// In a pause, which may come in the middle of a cycle. The caller fills in the event's number,
    /// cause and capacity; its spans have to last until the next call.
    virtual CollectionEvent collect_young(YoungScope /*scope*/) {
        fail("the plan asked for a young collection, but has no collect_young");
    }
    /// In the pause that starts a marking. If so, `collect_young` comes first.
    [[nodiscard]] virtual bool has_young_objects() const { return false; }
    /// For a mutator that has allocated where it could not pause, and is to find room for `bytes`
    /// more.
    [[nodiscard]] virtual bool is_young_collection_due(std::size_t /*bytes*/) const {
        return false;
    }

    /// Whether mixed collections have yet to free what the last marking found. Any thread may ask.
    [[nodiscard]] virtual bool has_candidates() const { return false; }
    /// Gives that up, between cycles.
    virtual void drop_candidates() {}

    /// Whether a stage of `Activity::refinement` should run now, between cycles. Any thread may
    /// ask.
    [[nodiscard]] virtual bool wants_refinement() const { return false; }
    virtual void begin_refinement() {}

    /// The processor that young collections use, besides that of markings; or null. It comes from
    /// `setup.objects.make_references`. Any thread may ask.
    [[nodiscard]] virtual RefProcessorBase* young_references() { return nullptr; }
    /// For a mutator that registers a finalizer: whether to do so with that processor.
    virtual bool claims_finalizer(Address /*object*/) { return false; }
};

}  // namespace tricolor::engine
