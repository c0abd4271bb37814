// The heap for the tests in C, which this file runs.
#include <doctest/doctest.h>

#include <tricolor/c/fields.hpp>

#include "c_objects.h"
#include "variant.hpp"

struct Model {
    using Encoding = tricolor::LowBitTags<std::uintptr_t, 1, 1>;
    static constexpr bool has_owners = true;

    static std::size_t size(const void* /*object*/, std::uint64_t header) {
        switch (header & KIND_MASK) {
        case PAIR: return sizeof(pair);
        case HOLDER: return sizeof(holder);
        case STACK: return sizeof(stack);
        default: return static_cast<std::size_t>(header >> SIZE_SHIFT);
        }
    }

    static void trace(void* object, std::uint64_t header, auto& visit) {
        using tricolor::from_c;
        if ((header & KIND_MASK) == PAIR)
            visit(from_c<Encoding>(static_cast<pair*>(object)->slots, 2));
        if ((header & KIND_MASK) == STACK) {
            visit.places(
                [=](tricolor::Places& places) { places.strong(static_cast<stack*>(object)->top); });
        }
        if ((header & KIND_MASK) != HOLDER) return;
        holder& fields = *static_cast<holder*>(object);
        visit(from_c<Encoding>(fields.weak));
        visit(from_c<Encoding, tricolor::Strength::phantom, tricolor::OnClear::notify>(
            fields.phantom));
        visit(from_c<Encoding>(fields.soft));
        visit(from_c<Encoding>(fields.ephemeron));
    }

    static std::size_t dispose(void* object, std::uint64_t /*header*/) {
        return ++*static_cast<stack*>(object)->disposals, 0;
    }
};

#define TRICOLOR_C_HEAP test::HeapFor<Model>
#include <tricolor/c/define_with_tools.hpp>

TEST_CASE("a program in C uses every function") {
    const char* failed = test_interface();
    CHECK_MESSAGE(failed == nullptr, std::string(failed));
}

TEST_CASE("the description is enough to run the fast paths") {
    const char* failed = test_description();
    CHECK_MESSAGE(failed == nullptr, std::string(failed));
}
