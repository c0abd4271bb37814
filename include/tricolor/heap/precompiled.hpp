// What the optional library holds: all of each preset, with `DefaultParts`, that needs no model.
#pragma once

#include <tricolor/heap/heap.hpp>

namespace tricolor::detail {

template <std::size_t Alignment>
using MarkRegionConfig =
    Composition<CardLiveness<>, QueueTraversal<>, Sweep<>, DefaultParts, Alignment>;
template <std::size_t Alignment>
using G1Config =
    Composition<CardLiveness<>, QueueTraversal<>, PausedEvacuation<>, DefaultParts, Alignment>;
template <std::size_t Alignment>
using ShenandoahConfig =
    Composition<TamsLiveness<>, QueueTraversal<>, ConcurrentEvacuation<>, DefaultParts, Alignment>;

}  // namespace tricolor::detail

// With `extern`, each of these keeps a program from compiling what the library has.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TRICOLOR_DETAIL_COLLECTOR(CONFIG)                              \
    template detail::HeapCore<CONFIG>& detail::make_collector<CONFIG>( \
        const HeapOptions&, std::unique_ptr<const engine::ErasedModel>, const SystemOs&)
#define TRICOLOR_DETAIL_MARK_REGION(EXTERN, CONFIG)                                \
    EXTERN TRICOLOR_DETAIL_COLLECTOR(CONFIG);                                      \
    EXTERN template std::unique_ptr<engine::Plan<CONFIG>> engine::make_sweep_plan( \
        engine::World<CONFIG>&)
#define TRICOLOR_DETAIL_G1(EXTERN, CONFIG)                                    \
    EXTERN TRICOLOR_DETAIL_COLLECTOR(CONFIG);                                 \
    EXTERN template std::unique_ptr<engine::Plan<CONFIG>>                     \
    engine::make_paused_plan<CONFIG, SweptRefinement>(engine::World<CONFIG>&, \
                                                      const engine::PausedLoops<CONFIG>&)
#define TRICOLOR_DETAIL_SHENANDOAH(EXTERN, CONFIG)                                      \
    EXTERN TRICOLOR_DETAIL_COLLECTOR(CONFIG);                                           \
    EXTERN template std::unique_ptr<engine::Plan<CONFIG>> engine::make_concurrent_plan( \
        engine::World<CONFIG>&, const engine::ConcurrentLoops<CONFIG>&)
// NOLINTEND(bugprone-macro-parentheses)

// It changes no type, so files with and without it can be linked together.
#ifdef TRICOLOR_PRECOMPILED
namespace tricolor {
TRICOLOR_DETAIL_MARK_REGION(extern, detail::MarkRegionConfig<8>);
TRICOLOR_DETAIL_MARK_REGION(extern, detail::MarkRegionConfig<16>);
TRICOLOR_DETAIL_G1(extern, detail::G1Config<8>);
TRICOLOR_DETAIL_G1(extern, detail::G1Config<16>);
TRICOLOR_DETAIL_SHENANDOAH(extern, detail::ShenandoahConfig<8>);
TRICOLOR_DETAIL_SHENANDOAH(extern, detail::ShenandoahConfig<16>);
extern template class detail::ReferenceEngine<250, detail::HeapOs<SystemOs>>;
}  // namespace tricolor
#endif
