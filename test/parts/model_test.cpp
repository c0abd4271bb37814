// The ready-made encodings, strided fields, and what slots refuse to compile.
#include <array>
#include <cmath>
#include <limits>

#include <tricolor/model/encodings.hpp>
#include <tricolor/model/object_model.hpp>
#include <tricolor/threads/moving_roots.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;
using Plain = tc::PlainPointers<long>;

static_assert(!std::is_copy_constructible_v<tc::Slot<Plain>> &&
              !std::is_copy_assignable_v<tc::Slot<Plain>>);
static_assert(!std::is_assignable_v<tc::Slot<Plain>&, long*> &&
              !std::is_convertible_v<tc::Slot<Plain>, long*>);
static_assert(!std::is_copy_assignable_v<tc::WeakSlot<Plain>> &&
              !std::is_copy_assignable_v<tc::Ephemeron<Plain>>);
static_assert(sizeof(tc::Slot<Plain>) == sizeof(void*) &&
              sizeof(tc::WeakSlot<Plain>) == sizeof(void*) &&
              sizeof(tc::Ephemeron<Plain>) == 2 * sizeof(void*));
static_assert(sizeof(tc::Slot<tc::CompressedPointers<long>>) == 4);
static_assert(!tc::ObjectModel<Plain>);

TEST_CASE("low-bit tags tell references from immediates, and survive a move") {
    using Tags = tc::LowBitTags<std::uintptr_t, 3, 0, 5>;
    CHECK(Tags::address_of(0) == nullptr);
    CHECK(Tags::address_of(0x1001) == nullptr);
    CHECK(Tags::address_of(0x1000) == Tags::address_of(0x1005));
    CHECK(Tags::address_of(0x1000) != nullptr);
    CHECK(Tags::with_address(0x1005, Tags::address_of(0x2000)) == 0x2005);
}

TEST_CASE("no double passes for a NaN-boxed pointer") {
    using Limits = std::numeric_limits<double>;
    for (const double number :
         {0.0, -0.0, 1.5, Limits::infinity(), -Limits::infinity(), Limits::lowest()}) {
        CHECK(tc::NanBox::from_double(number).is_double());
        CHECK(tc::NanBox::from_double(number).as_double() == number);
    }
    const auto odd_nan = tc::NanBox::from_double(std::bit_cast<double>(0xffff'0000'0000'1000));
    CHECK(std::isnan(odd_nan.as_double()));
    CHECK(tc::NanBoxing::address_of(odd_nan) == nullptr);
    CHECK(tc::NanBoxing::address_of(tc::NanBox()) == nullptr);

    CHECK(tc::NanBox::from_integer(-7).is_integer());
    CHECK(tc::NanBox::from_integer(-7).as_integer() == -7);
    CHECK(tc::NanBox::from_constant(3).is_constant());
    CHECK(tc::NanBox::from_constant(3).as_constant() == 3);

    std::array<long, 2> objects{};
    const auto moved =
        tc::NanBoxing::with_address(tc::NanBox::from_pointer(objects.data(), 3), &objects[1]);
    CHECK(tc::NanBoxing::address_of(moved) == &objects[1]);
    CHECK(moved.pointer_tag() == 3);
}

TEST_CASE("compressed pointers reach from the first object to the end of the largest heap") {
    using Compressed = tc::CompressedPointers<long>;
    const std::uintptr_t begin = 1 << 20;
    const tc::detail::Codec<Compressed> codec({tc::detail::from_integer(begin), nullptr});
    CHECK(codec.encode(nullptr) == 0);
    CHECK(codec.decode(0) == nullptr);
    for (const std::size_t offset :
         {std::size_t{0}, std::min(Compressed::max_heap_bytes, tc::engine::max_addresses) - 8}) {
        auto* object = reinterpret_cast<long*>(begin + offset);
        CHECK(codec.encode(object) != 0);
        CHECK(codec.decode(codec.encode(object)) == object);
    }
}

TEST_CASE("adjacent windows divide strided fields among them exactly") {
    struct Entry {
        long hash;
        tc::Slot<Plain> key;
        long value;
    };
    std::array<Entry, 10> entries{};
    const tc::Strided keys(std::span<Entry>(entries), &Entry::key);
    auto* begin = reinterpret_cast<tc::Address>(entries.data());
    for (std::size_t cut = 0; cut <= sizeof entries; ++cut) {
        const auto below =
            tricolor::detail::clipped(keys, tricolor::AddressRange{begin, begin + cut});
        const auto above = tricolor::detail::clipped(
            keys, tricolor::AddressRange{begin + cut, begin + sizeof entries});
        REQUIRE(below.size() == (cut + sizeof(Entry) - offsetof(Entry, key) - 1) / sizeof(Entry));
        REQUIRE(below.size() + above.size() == entries.size());
        if (above.size() != 0) REQUIRE(&above[0] == &entries.at(below.size()).key);
    }
    CHECK(tc::Strided(std::span<Entry>(), &Entry::key).size() == 0);
}

}  // namespace
