// Everything that the rest of a heap needs from the code that knows its model.
#pragma once

#include <memory>

#include <tricolor/mark/mark_loop.hpp>
#include <tricolor/refs/ref_processor_part.hpp>

namespace tricolor::engine {

template <class Config>
struct World;
template <class Config>
class Plan;

/// `Config`, here and everywhere below `heap/`, is a heap's `Composition`, which does not name the
/// model. So all but what this class makes is compiled once for any number of models.
template <class Config>
class ModelBinding : public ErasedModel {
public:
    [[nodiscard]] virtual std::unique_ptr<RefProcessorBase> make_references(
        AddressRange heap, unsigned workers, const typename Config::Os& os) const = 0;
    [[nodiscard]] virtual std::unique_ptr<MarkLoop<Config>> make_mark_loop(
        AddressRange heap, RefProcessorBase& references) const = 0;
    [[nodiscard]] virtual std::unique_ptr<Plan<Config>> make_plan(World<Config>& world) const = 0;
};

}  // namespace tricolor::engine
