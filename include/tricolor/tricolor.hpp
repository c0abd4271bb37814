// The toolkit, without its tools.
#pragma once

#include <tricolor/heap/heap.hpp>
#include <tricolor/heap/weak_map.hpp>
#include <tricolor/heap/weak_table.hpp>
#include <tricolor/model/encodings.hpp>
