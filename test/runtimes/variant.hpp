// The heap of these tests, for any model: meson.build names its policies.
#pragma once

#include <tricolor/tricolor.hpp>

#include "../support/test_os.hpp"

#ifndef VARIANT_OS
#define VARIANT_OS tricolor::SystemOs
#endif

namespace test {

namespace tc = tricolor;

struct Parts : tc::DefaultParts {
    using Os = VARIANT_OS;
    static constexpr std::size_t region_bytes = 16 << 10;
    static constexpr std::size_t work_quantum = 8;
#ifndef VARIANT_UNCHECKED
    static constexpr bool checked = true;
#endif
#ifdef VARIANT_INCREMENTAL
    static constexpr bool incremental_update = true;
#endif
#ifdef VARIANT_STOP_THE_WORLD
    static constexpr bool concurrent_marking = false;
#endif
};

namespace policies {
using namespace tricolor;  // NOLINT(google-build-using-namespace): the macro names them plainly
template <class Model>
using HeapFor = HeapT<Model, VARIANT_POLICIES, Parts>;
}  // namespace policies

using policies::HeapFor;

inline constexpr std::size_t mib = 1 << 20;
inline constexpr bool has_background = Parts::concurrent_marking && !Parts::incremental_update;

}  // namespace test
