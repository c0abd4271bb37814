// The marking loop for one model.
#pragma once

#include <tricolor/mark/scanner.hpp>
#include <tricolor/model/object_model.hpp>
#include <tricolor/refs/ref_processor_part.hpp>

namespace tricolor::engine {

template <class Config, class Model>
using RefProcessorOf = typename Config::template RefProcessor<typename Model::Encoding>;

/// The processor as its own class, whose `discover` a loop can inline.
template <class Config, class Model>
RefProcessorOf<Config, Model>& typed(RefProcessorBase& references) {
    return static_cast<RefProcessorOf<Config, Model>&>(references);
}

template <class Config, class Model, class AnyForwarding = NoForwarding>
class ScanLoop final : public MarkLoop<Config> {
public:
    using Encoding = typename Model::Encoding;
    static constexpr bool has_owners = detail::HasOwners<Model>;
    static constexpr bool has_forwarding = !std::is_same_v<AnyForwarding, NoForwarding>;

    ScanLoop(Objects<Model> heap_objects, AddressRange heap, RefProcessorBase& processor,
             AnyForwarding stale_copies = {})
        : MarkLoop<Config>(has_forwarding),
          objects(heap_objects),
          codec(heap),
          references(typed<Config, Model>(processor)),
          forwarding(stale_copies) {}

    void run(MarkState<Config>& state, unsigned worker, Sharing sharing) const override {
        if (sharing == Sharing::alone)
            return Scanner<Config, ScanLoop, Sharing::alone>::run(state, state.workers[worker]);
        Scanner<Config, ScanLoop, Sharing::racing>::run(state, state.workers[worker]);
    }
    Address scan_old([[maybe_unused]] MarkState<Config>& state, [[maybe_unused]] unsigned worker,
                     [[maybe_unused]] std::span<const FieldWindow> windows) const override {
        if constexpr (Config::has_young_cycles) {
            return Scanner<Config, ScanLoop, Sharing::racing>::scan_old(
                state, state.workers[worker], windows);
        }
        return nullptr;
    }

    [[nodiscard]] Address resolve(Address object) const override {
        return forwarding.resolve(object);
    }

    Objects<Model> objects;
    Codec<Encoding> codec;
    RefProcessorOf<Config, Model>& references;
    AnyForwarding forwarding;
};

}  // namespace tricolor::engine
