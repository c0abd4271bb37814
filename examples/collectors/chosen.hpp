// The collector that this translation unit is being compiled for; meson.build defines the macros.
#pragma once

#include <type_traits>

#include <tricolor/tricolor.hpp>

#include "registry.hpp"

// Code that depends on the choice goes into this namespace, so that the builds do not collide.
namespace COLLECTOR_NAMESPACE {

namespace policies {
using namespace tricolor;  // NOLINT(google-build-using-namespace): the macro names them plainly
/// The macro may name `Parts` of its own, after the three policies.
template <class Model, class Given, class Liveness, class Traversal, class Reclamation,
          class Parts = Given>
using Composed = HeapT<Model, Liveness, Traversal, Reclamation, Parts>;

template <class Model, class Parts>
using Chosen = Composed<Model, Parts, COLLECTOR_POLICIES>;
}  // namespace policies

template <class Model, class Parts = tricolor::DefaultParts>
using ChosenHeap = policies::Chosen<Model, Parts>;

/// Registers `entry` under the combination's name, and under that of a preset that equals it.
template <class Model, class Entry>
bool offer(Entry entry) {
    auto& registry = collectors::registry<Entry>();
    registry[COLLECTOR_NAME] = entry;
    if (std::is_same_v<ChosenHeap<Model>, tricolor::MarkRegionHeap<Model>>) {
        registry["mark-region"] = entry;
    }
    if (std::is_same_v<ChosenHeap<Model>, tricolor::G1Heap<Model>>) registry["g1"] = entry;
    if (std::is_same_v<ChosenHeap<Model>, tricolor::ShenandoahHeap<Model>>) {
        registry["shenandoah"] = entry;
    }
    return true;
}

}  // namespace COLLECTOR_NAMESPACE
