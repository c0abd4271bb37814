// How the collector goes through roots without knowing their encoding.
#pragma once

#include <tricolor/base/function_ref.hpp>
#include <tricolor/model/encoding.hpp>

namespace tricolor::engine {

/// What a pass over strong roots does with each. Any of the functions may be empty, except
/// `locate` in a pass over handles.
struct RootTracer {
    /// Gets each root's object. If it returns another address, the root is rewritten.
    KeepAlive locate{};
    /// Gets each derived pointer, once its base has been located.
    FunctionRef<void(void* base, Address& pointer)> derived{};
    FunctionRef<void(AddressRange words)> ambiguous{};
    /// Gets one of the variables, after a run of them in which any was rewritten.
    FunctionRef<void(const void* variable)> on_rewrite{};

    const void* variable = nullptr;  ///< the one that `locate` is being called for
    std::uint64_t roots = 0;         ///< so far, immediates included

    /// For a root that holds no `Value`.
    void* locate_address(void* object) {
        variable = nullptr;
        return ++roots, locate(object);
    }
};

/// For `count` values that lie `stride` bytes apart. If they `AreCells`, other threads may read
/// them meanwhile.
template <class Encoding, bool AreCells = false>
[[TRICOLOR_NOINLINE]] void trace_values(RootTracer& tracer, void* first, std::size_t count,
                                        std::size_t stride) {
    if (!tracer.locate) return;
    tracer.roots += count;
    bool has_rewritten = false;
    for (std::size_t i = 0; i < count; ++i) {
        auto& value = *reinterpret_cast<typename Encoding::Value*>(to_address(first) + i * stride);
        void* object = Encoding::address_of(value);
        if (object == nullptr) continue;
        tracer.variable = &value;
        if (void* current = tracer.locate(object); current != object) {
            const auto moved = Encoding::with_address(value, current);
            if constexpr (AreCells) {
                reinterpret_cast<Cell<typename Encoding::Value>&>(value).store(moved);
            } else {
                value = moved;
            }
            has_rewritten = true;
        }
    }
    if (has_rewritten && tracer.on_rewrite) tracer.on_rewrite(first);
}

/// Room for one value of any encoding.
struct alignas(sizeof(ValueBits)) RootEntry {
    std::array<std::byte, sizeof(ValueBits)> bytes;
};

}  // namespace tricolor::engine
