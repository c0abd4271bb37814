// Names the heap, and defines the C interface for it. The build sets PRESET, to G1Heap say.
#include "model.hpp"

#define TRICOLOR_C_HEAP tricolor::PRESET<Model>
#include <tricolor/c/define.hpp>
