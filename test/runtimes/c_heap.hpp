// The heap for the tests in C. It defines the interface, so one file of a program includes it.
#pragma once

#include <random>

#include <tricolor/c/fields.hpp>

#include "../support/harness.hpp"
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

namespace test {

/// Given what a test in C has returned.
inline void check_passed(const char* failed) {
    CHECK_MESSAGE(failed == nullptr, std::string(failed));
}

/// Runs random programs side by side, and returns how many collections there were.
inline std::uint64_t race_in_c(std::uint64_t seed, std::size_t operations, const auto& on_threads) {
    std::mt19937_64 random(seed);
    tc_options options = tc_default_options();
    options.max_bytes = 16 * mib;
    options.soft_limit_bytes = mib / 8 << random() % 3;
    options.on_soft_limit = [](void*, std::size_t, std::size_t limit) { return limit + mib / 8; };
    options.pause_workers = 1 + static_cast<int>(random() % 3);
    options.concurrent_workers = static_cast<int>(random() % 3);
    options.pause_goal_ns = 100'000 << random() % 8;
    options.max_roots = 100;
    tc_heap* heap = tc_heap_create(&options, nullptr);
    tc_mutator* m = tc_attach(heap, nullptr, nullptr);
    board posts{};
    check_passed(set_up_board(m, &posts));
    tc_block(m);
    on_threads(1 + static_cast<unsigned>(random() % 4), [&](unsigned index) {
        tc_mutator* own = tc_attach(heap, nullptr, nullptr);
        check_passed(run_random_program(own, &posts, seed * 4 + index, operations));
        tc_detach(own);
    });
    tc_unblock(m);
    check_passed(take_down_board(heap, m, &posts));
    const std::uint64_t collections = tc_heap_stats(heap).collections;
    tc_detach(m);
    tc_heap_destroy(heap);
    return collections;
}

}  // namespace test
