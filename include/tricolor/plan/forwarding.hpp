// Tells whether an address lies in a region that is being evacuated, and where its object went.
#pragma once

#include <tricolor/space/header_state.hpp>
#include <tricolor/space/region_layout.hpp>

namespace tricolor::engine {

enum class Fate : std::uint8_t {
    kept,
    evacuated,
    evacuated_with_records  ///< some of its objects have identity hashes in the table, or disposals
};

/// For a barrier or a hot loop to keep at hand. The table changes only while no barrier is armed.
template <class Config>
class Forwarding {
public:
    Forwarding() = default;
    Forwarding(const typename Config::Layout& layout, const Fate* fates)
        : layout_(layout), fates_(fates) {}

    /// Takes any address, null too.
    [[nodiscard, TRICOLOR_INLINE]] bool contains(const void* address) const {
        return layout_.contains(address) && fate_of(address) != Fate::kept;
    }
    [[nodiscard]] Fate fate_of(const void* address) const {
        return fates_[to_position(layout_.region_of(address))];
    }

    [[nodiscard]] const Fate* fates() const { return fates_; }

    /// Where the object's fate is recorded: its Brooks word, or else its header.
    static Address forwarding_word(Address object) { return object - Config::prefix_bytes; }

    /// Pairs with the swap that forwarded the object, which came after the copying.
    static HeaderState state_of(Address object) {
        return HeaderState::of(forwarding_word(object), acquire);
    }

    // These two are for when every live object has been copied, or left in place.

    [[nodiscard]] Address resolve(Address object) const {
        return contains(object) ? state_of(object).destination(object) : object;
    }

    /// Has `cell` refer to the new copy, and returns that. It gives way to any other write, since
    /// those only ever store new copies.
    Address update(const auto& codec, auto& cell) const {
        auto seen = cell.load();
        Address object = codec.referent(seen);
        if (!contains(object)) return object;
        Address current = state_of(object).destination(object);
        if (current != object) cell.compare_exchange(seen, codec.retarget(seen, current));
        return current;
    }

private:
    typename Config::Layout layout_{{}};
    const Fate* fates_ = nullptr;
};

}  // namespace tricolor::engine
