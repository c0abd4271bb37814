// What the presets' reference processors share.
#include <tricolor/refs/ref_processor.hpp>

template class tricolor::detail::ReferenceEngine<250, tricolor::detail::HeapOs<tricolor::SystemOs>>;
