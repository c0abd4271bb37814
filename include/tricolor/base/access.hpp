// The toolkit's key to the private parts of public types.
#pragma once

#include <tricolor/base/address.hpp>

namespace tricolor::detail {

struct Access {
    static auto& cell(auto& field) { return field.cell_; }
    static auto& last_use(auto& soft_slot) { return soft_slot.last_use_; }
    static auto& key(auto& ephemeron) { return ephemeron.key_; }
    static auto& value(auto& ephemeron) { return ephemeron.value_; }

    static auto capacity(const auto& table) { return table.capacity(); }
    static auto clipped(const auto& array, auto window) { return array.clipped(window); }
    static auto& tracer(const auto& weak_visitor) { return weak_visitor.tracer_; }
    static auto& core(auto& heap_or_mutator) { return heap_or_mutator.core_; }
    static auto& thread(auto& mutator) { return mutator.thread_; }
    static void check_value(const auto& mutator, auto value) { mutator.check_value(value); }
};

}  // namespace tricolor::detail
