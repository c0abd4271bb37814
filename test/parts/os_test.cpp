// What every system's layer has to do.
#include <cstring>
#include <string_view>

#include <tricolor/base/stack_room.hpp>

#include "../support/harness.hpp"

#if defined(WINAPI) || defined(far) || defined(ERROR) || defined(CONST) || defined(STRICT)
#error "a header has let in the macros of <windows.h>"
#endif

namespace {

using tricolor::SystemOs;
namespace detail = tricolor::detail;

static_assert(tricolor::OsLayer<SystemOs>);

TEST_CASE("a reservation is aligned, is committed in parts, and stays usable when given back") {
    const std::size_t page = SystemOs::page_bytes();
    for (const std::size_t alignment : {page, std::size_t{128} << 10, std::size_t{4} << 20}) {
        auto* memory = static_cast<char*>(SystemOs::reserve(5 * page, alignment));
        REQUIRE(memory != nullptr);
        CHECK(detail::to_integer(memory) % alignment == 0);
        REQUIRE(SystemOs::commit(memory + page, page));
        memory[page] = 1;
        REQUIRE(SystemOs::commit(memory, 5 * page));
        CHECK(memory[page] == 1);
        CHECK(memory[5 * page - 1] == 0);

        std::memset(memory, 2, 5 * page);
        CHECK(SystemOs::decommit(memory + page, page));
        memory[page] = 3;
        CHECK(memory[page - 1] + memory[page] + memory[2 * page] == 7);
        SystemOs::release(memory, 5 * page);
    }
}

TEST_CASE("a discarded page reads as zero at once, and so cannot change under a barrier") {
    const std::size_t page = SystemOs::page_bytes();
    auto* memory = static_cast<char*>(SystemOs::reserve(3 * page, page));
    REQUIRE(SystemOs::commit(memory, 3 * page));
    std::memset(memory, 2, 3 * page);
    SystemOs::discard(memory + page, page);
    CHECK(std::string_view(memory, 3 * page).find_first_not_of('\2') == page);
    CHECK(std::string_view(memory, 3 * page).find_first_not_of('\0', page) == 2 * page);
    SystemOs::release(memory, 3 * page);
}

TEST_CASE("releasing gives the addresses back") {
    void* const first = SystemOs::reserve(64 << 20, 2 << 20);
    SystemOs::release(first, 64 << 20);
    void* const second = SystemOs::reserve(64 << 20, 2 << 20);
    CHECK(second == first);
    SystemOs::release(second, 64 << 20);
}

TEST_CASE("a thread has a number and a stack of its own, and its end is seen") {
    struct Seen {
        long id = 0;
        bool is_on_its_stack = false;
        tricolor::AddressRange stack;
        std::optional<detail::ThreadWatch> watch;
        bool had_ended = true;
    } seen;
    const auto look = [](void* given) -> void* {
        auto& own = *static_cast<Seen*>(given);
        own.id = SystemOs::thread_id();
        own.stack = SystemOs::stack_bounds();
        own.is_on_its_stack = own.stack.contains(TRICOLOR_FRAME());
        own.had_ended = own.watch.emplace().has_ended();
        return nullptr;
    };
    SystemOs::join_thread(SystemOs::start_thread(look, &seen).value());
    CHECK(seen.id != SystemOs::thread_id());
    CHECK(seen.is_on_its_stack);
    CHECK_FALSE(seen.stack.contains(TRICOLOR_FRAME()));
    CHECK(SystemOs::stack_bounds().contains(TRICOLOR_FRAME()));
    CHECK_FALSE(seen.had_ended);
    test::spin_until([&] { return seen.watch->has_ended(); });
}

}  // namespace
