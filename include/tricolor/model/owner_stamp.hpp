// The upper half of an owner's header, which says who may use its places.
#pragma once

#include <optional>

#include <tricolor/model/header.hpp>

namespace tricolor::engine {

/// Each pause begins a *turn*. An owner is *open* in the turn in which a mutator has opened it, and
/// a worker then leaves its places alone. Otherwise whoever scans them holds the lock, and records
/// the turn whose duty it has done: marking what they refer to, or healing them.
class OwnerStamp {
public:
    static constexpr std::uint64_t mask = 0xffff'ffff'0000'0000;

    static OwnerStamp of(Address owner) { return OwnerStamp(word_of(owner).load(acquire)); }
    static OwnerStamp open_in(std::uint32_t turn) {
        return OwnerStamp(std::uint64_t{turn} << turn_shift | open | dirty);
    }

    [[nodiscard]] std::uint64_t bits() const { return bits_; }

    /// It has been opened since a collection of young objects last scanned it.
    [[nodiscard]] bool is_dirty() const { return (bits_ & dirty) != 0; }

    /// `now` is the current turn. Each marking renews the stamps, so none is half a circle old.
    [[nodiscard]] bool is_before(std::uint32_t turn, std::uint32_t now) const {
        const auto age = [now](std::uint64_t then) { return (now - then) << turn_shift; };
        return age(bits_ >> turn_shift) > age(turn);
    }

    [[nodiscard]] OwnerStamp done_in(std::uint32_t turn) const {
        return OwnerStamp(std::uint64_t{turn} << turn_shift | (bits_ & dirty));
    }
    [[nodiscard]] OwnerStamp cleaned() const { return OwnerStamp(bits_ & ~(dirty | open)); }

    /// The stamp that it had, or nothing if another thread holds the lock.
    static std::optional<OwnerStamp> try_lock(Address owner) {
        const std::uint64_t before = word_of(owner).fetch_or(locked, acq_rel);
        return (before & locked) == 0 ? std::optional(OwnerStamp(before)) : std::nullopt;
    }

    static OwnerStamp lock(Address owner) {
        for (Backoff backoff;; backoff.wait()) {
            if (const std::optional<OwnerStamp> stamp = try_lock(owner)) return *stamp;
        }
    }

    /// On what `lock` gave. The other bits may be changing.
    void unlock(Address owner, OwnerStamp next) const {
        word_of(owner).fetch_xor(bits_ ^ locked ^ next.bits_, release);
    }

    /// While no other thread changes the header but in the same way.
    void write(Address owner) const {
        word_of(owner).store((word_of(owner).load(relaxed) & ~mask) | bits_, relaxed);
    }

private:
    static constexpr std::uint64_t locked = std::uint64_t{1} << 32;
    static constexpr std::uint64_t open = locked << 1;
    static constexpr std::uint64_t dirty = locked << 2;
    static constexpr unsigned turn_shift = 35;

    explicit OwnerStamp(std::uint64_t header) : bits_(header & mask) {}
    static std::atomic_ref<std::uint64_t> word_of(Address owner) {
        return as_atomic(header_word(owner));
    }

    std::uint64_t bits_;
};

}  // namespace tricolor::engine
