// Two translation units, one with NDEBUG and one without, share a heap.
#include "ndebug.hpp"

#include "../support/harness.hpp"

namespace {

void share(const ndebug::Side& maker, const ndebug::Side& other) {
    constexpr long count = 2000;  // with its garbage, more than the heap holds
    constexpr std::size_t node_bytes = 24;
    ndebug::Shared* shared = maker.create();
    other.push(*shared, count);
    CHECK(maker.collect(*shared) == count * node_bytes);
    maker.push(*shared, count);
    CHECK(other.collect(*shared) == 2 * count * node_bytes);
    CHECK(maker.sum(*shared) == count * (count + 1));
    CHECK(other.sum(*shared) == count * (count + 1));
    other.destroy(shared);
}

TEST_CASE("NDEBUG changes the size of no type") {
    CHECK(ndebug::debug_side().type_sizes() == ndebug::release_side().type_sizes());
}

TEST_CASE("a heap made without NDEBUG is used and destroyed with it") {
    share(ndebug::debug_side(), ndebug::release_side());
}

TEST_CASE("a heap made with NDEBUG is used and destroyed without it") {
    share(ndebug::release_side(), ndebug::debug_side());
}

}  // namespace
