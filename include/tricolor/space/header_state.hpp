// What the two low bits of a header say while objects move, and the fillers between objects.
#pragma once

#include <tricolor/model/header.hpp>

namespace tricolor::engine {

/// One compare-and-swap on the header decides whether an object moves, and where to. A heap with a
/// Brooks word passes the address of that in place of the object's.
class HeaderState {
public:
    static HeaderState of(Address object, std::memory_order order = relaxed) {
        return HeaderState(as_atomic(header_word(object)).load(order));
    }

    static HeaderState forwarded_to(Address copy) {
        return HeaderState(to_integer(copy) | forwarded);
    }

    [[nodiscard]] bool is_normal() const { return tag() == 0; }
    [[nodiscard]] bool is_staying() const { return tag() == staying; }
    [[nodiscard]] bool is_filler() const { return tag() == filler; }

    /// The user's bits, unless it is forwarded; or a filler's size.
    [[nodiscard]] std::uint64_t bits() const { return word_ & ~Header::reserved_bits; }

    /// Where an object that is forwarded or staying is from now on.
    [[nodiscard]] Address destination(Address object) const {
        return tag() == forwarded ? from_integer(static_cast<std::uintptr_t>(bits())) : object;
    }

    /// On failure this becomes the state that won. Sequentially consistent, because it is the
    /// "marking" that waiting ephemerons rely on.
    bool try_change(Address object, HeaderState next) {
        return as_atomic(header_word(object)).compare_exchange_strong(word_, next.word_, seq_cst);
    }

    /// Leaves the object where it is, unless its fate is decided already: then it returns false.
    /// Whoever gets true must see to it that the object's region is kept.
    static bool try_to_stay(Address object) {
        HeaderState state = of(object, acquire);  // pairs with `try_change`
        return state.is_normal() && state.try_change(object, HeaderState(state.word_ | staying));
    }

    /// Once nobody looks for its fate. Its owner may be changing the other bits.
    static void end_stay(Address object) {
        as_atomic(header_word(object)).fetch_and(~staying, relaxed);
    }

    /// For a thread that no other is racing with.
    void write(Address object) const { as_atomic(header_word(object)).store(word_, relaxed); }

    /// Makes `gap` something that a walk over its region can step across.
    static void fill(AddressRange gap) {
        if (!gap.empty()) header_word(gap.begin) = gap.size() | filler;
    }

private:
    static constexpr std::uint64_t forwarded = 1;
    static constexpr std::uint64_t staying = 2;
    static constexpr std::uint64_t filler = 3;

    explicit HeaderState(std::uint64_t word) : word_(word) {}
    [[nodiscard]] std::uint64_t tag() const { return word_ & Header::reserved_bits; }

    std::uint64_t word_;
};

/// Calls `visit(extent, state)` for the objects and fillers that follow each other from
/// `range.begin` on, up to the last that starts in `range`. Objects, but not fillers, have `Prefix`
/// bytes before them.
template <std::size_t Prefix = 0, class Objects, class Visit>
void walk(const Objects& objects, AddressRange range, Visit&& visit) {
    while (!range.empty()) {
        HeaderState state = HeaderState::of(range.begin);
        if (Prefix != 0 && !state.is_filler()) state = HeaderState::of(range.begin += Prefix);
        const std::size_t bytes = state.is_filler() ? static_cast<std::size_t>(state.bits())
                                                    : objects.size(range.begin, state.bits());
        visit(AddressRange{range.begin, range.begin + bytes}, state);
        range.begin += bytes;
    }
}

}  // namespace tricolor::engine
