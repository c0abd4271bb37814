// Collected classes of every shape, which count their constructors and destructors.
#pragma once

#include <string>
#include <vector>

#include <tricolor/managed.hpp>

#include "../support/harness.hpp"

namespace test {

namespace gc = tricolor::managed;
using tricolor::engine::require;

inline constexpr std::size_t mib = 1 << 20;

/// Made before a heap, so that it sees the heap's last destructors.
class Census {
public:
    Census() { current = this; }
    Census(const Census&) = delete;
    Census& operator=(const Census&) = delete;
    ~Census() { CHECK(alive() == 0); }

    [[nodiscard]] std::size_t alive() const { return made - destroyed; }
    [[nodiscard]] bool is_gone(std::size_t id) const {
        return deaths.at(id).load(std::memory_order_relaxed) != 0;
    }

    static inline Census* current = nullptr;
    std::atomic<std::size_t> made = 0;
    std::atomic<std::size_t> destroyed = 0;
    std::vector<std::atomic<std::uint8_t>> deaths = std::vector<std::atomic<std::uint8_t>>(1 << 18);
};

struct Ticket {
    Ticket() = default;
    Ticket(const Ticket& /*other*/) {}
    Ticket& operator=(const Ticket& /*other*/) {
        return *this;
    }  // NOLINT(bugprone-unhandled-self-assignment)
    ~Ticket() {
        require(Census::current->deaths.at(id).fetch_add(1, std::memory_order_relaxed) == 0,
                "a destructor ran twice");
        Census::current->destroyed.fetch_add(1, std::memory_order_relaxed);
    }

    std::size_t id = Census::current->made.fetch_add(1, std::memory_order_relaxed);
};

/// It has no vtable, so a derived class that has one does not begin with it.
struct Item : gc::Collected {
    explicit Item(Item* first = nullptr) : next(first) {}
    void trace(gc::Visitor& visit) const { visit(next, weak); }

    [[nodiscard]] bool is_intact() const {
        return !Census::current->is_gone(ticket.id) &&
               text == std::string(20, 'x') + std::to_string(ticket.id);
    }

    Ticket ticket;
    std::string text = std::string(20, 'x') + std::to_string(ticket.id);
    gc::Member<Item> next;
    gc::WeakMember<Item> weak;
};

struct Holder : gc::Mixin {
    virtual ~Holder() = default;
    virtual Item* self() = 0;
    void trace(gc::Visitor& visit) const { visit(held); }

    gc::Member<Item> held;
};

struct Widget : Item, Holder {
    using Item::Item;
    Item* self() override { return this; }
    void trace(gc::Visitor& visit) const { Item::trace(visit), Holder::trace(visit); }
};

struct alignas(64) Aligned : Item {
    using Item::Item;
};

inline void churn(std::size_t bytes) {
    struct Filler : gc::Collected {
        void trace(gc::Visitor& /*visit*/) const {}
    };
    for (std::size_t done = 0; done < bytes; done += 128) gc::make<Filler>(gc::Trailing{112});
}

/// What it makes is left in no frame, live or yet to come.
[[gnu::noinline]] inline void aside(const std::function<void()>& body) {
    body();
    gc::detail::wipe_stack();
}

}  // namespace test
