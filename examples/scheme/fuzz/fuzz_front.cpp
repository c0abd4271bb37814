// The libFuzzer target for the reader and the compiler; `./dev fuzz` runs it.
#include <clocale>
#include <cstdint>

#include "properties.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    [[maybe_unused]] static const char* const locale = std::setlocale(LC_CTYPE, "C.UTF-8");
    scheme::check_source({reinterpret_cast<const char*>(data), size});
    return 0;
}
