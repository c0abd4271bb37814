// What a load and a store do, as a plan composes it from pieces.
#pragma once

#include <span>

#include <tricolor/space/tracking.hpp>
#include <tricolor/world/world.hpp>

namespace tricolor::engine {

/// A mutator's barriers as data, for code that is not C++. It holds until its next safepoint.
struct BarrierTables {
    /// By region. A store that points into a tracked one sets a card.
    const Tracking* tracking = nullptr;
    const std::uint8_t* cards = nullptr;
    std::size_t same_age_bytes = 0;  ///< unless both lie in one aligned stretch of so many
    const void* fates = nullptr;     ///< a byte by region, which is not zero if a load has to heal
    bool is_complete = true;         ///< if not, only the hooks themselves will do
};

/// A barrier piece is a tag with a nested `Local<Config>`, of which each mutator has one. That
/// derives from this class, and declares again the hooks that it needs. They get null for an
/// immediate, and may get addresses outside the heap. None of them is a safepoint, or may throw.
template <class Local>
struct BarrierHooks {
    /// When the mutator attaches, before the plan's `attach`.
    void attach(auto& /*world*/) {}
    /// After that, and in a pause or handshake whenever what barriers read has changed.
    void synchronize() {}
    /// Hands over what has been logged: before a marking can end, and when the mutator detaches.
    void flush() {}

    /// While true, `log` gets each reference that a store overwrites, or that is read from a weak
    /// place or a handle.
    [[nodiscard]] bool is_logging() const { return false; }
    void log(Address /*object*/) {}
    /// The same for many, from `copy` and `fill`. A piece need not declare it.
    void log_all(std::span<const Address> objects) {
        for (Address object : objects) static_cast<Local*>(this)->log(object);
    }

    /// After each store to a field of any strength. `init` leaves it out, unless the piece
    /// `sees_inits` and the object is large, or lies in the line space of `MovingSpaces`.
    void after_store(const void* /*field*/, Address /*object*/) {}
    static constexpr bool sees_inits = true;

    /// After an owner has been opened, whose places may then come to point anywhere.
    void after_open(Address /*owner*/) {}

    /// For a piece whose `after_store` and `may_be_stale` those tables can stand for.
    void describe(BarrierTables& tables) const { tables.is_complete = false; }
    /// Whether a handle or a weak cell that now holds the object is to be listed for young
    /// collections.
    [[nodiscard]] bool remembers(Address /*object*/) const { return false; }

    /// The test on each load. If it is true, the mutator gets `current(object)` instead, and the
    /// cell is made to hold that.
    [[nodiscard]] bool may_be_stale(const void* /*object*/) const { return false; }
    [[nodiscard]] Address current(Address object) const { return object; }
};

/// One mutator's pieces. Each hook goes to all of them, in order.
template <class Config, class... Pieces>
class BarrierSet : Pieces::template Local<Config>... {
    template <class Piece>
    using LocalOf = typename Piece::template Local<Config>;

    static_assert((std::derived_from<LocalOf<Pieces>, BarrierHooks<LocalOf<Pieces>>> && ...),
                  "a barrier piece's Local must derive from engine::BarrierHooks<Local>");

public:
    /// Whether any piece has an `after_store` that `init` may have to call.
    static constexpr bool sees_inits =
        ((LocalOf<Pieces>::sees_inits &&
          !std::is_same_v<decltype(&LocalOf<Pieces>::after_store),
                          decltype(&BarrierHooks<LocalOf<Pieces>>::after_store)>) ||
         ...);

    /// Whether any piece has a `may_be_stale`.
    static constexpr bool tests_loads =
        (!std::is_same_v<decltype(&LocalOf<Pieces>::may_be_stale),
                         decltype(&BarrierHooks<LocalOf<Pieces>>::may_be_stale)> ||
         ...);

    template <class Piece>
    LocalOf<Piece>& piece() {
        static_assert(std::is_base_of_v<LocalOf<Piece>, BarrierSet>,
                      "the policy's Barrier lacks a piece that its plan needs");
        return *this;
    }

    void attach([[maybe_unused]] World<Config>& world) { (LocalOf<Pieces>::attach(world), ...); }
    void synchronize() { (LocalOf<Pieces>::synchronize(), ...); }
    void flush() { (LocalOf<Pieces>::flush(), ...); }

    [[nodiscard, TRICOLOR_INLINE]] bool is_logging() const {
        return (LocalOf<Pieces>::is_logging() || ...);
    }
    void log([[maybe_unused]] Address object) {
        ((LocalOf<Pieces>::is_logging() ? LocalOf<Pieces>::log(object) : void()), ...);
    }

    void log_all([[maybe_unused]] std::span<const Address> objects) {
        ((LocalOf<Pieces>::is_logging() ? LocalOf<Pieces>::log_all(objects) : void()), ...);
    }

    [[TRICOLOR_INLINE]] void after_store([[maybe_unused]] const void* field,
                                         [[maybe_unused]] Address object) {
        (LocalOf<Pieces>::after_store(field, object), ...);
    }
    void after_open([[maybe_unused]] Address owner) { (LocalOf<Pieces>::after_open(owner), ...); }
    void describe([[maybe_unused]] BarrierTables& tables) const {
        (LocalOf<Pieces>::describe(tables), ...);
    }

    [[nodiscard]] bool remembers([[maybe_unused]] Address object) const {
        return (LocalOf<Pieces>::remembers(object) || ...);
    }

    [[nodiscard, TRICOLOR_INLINE]] bool may_be_stale([[maybe_unused]] const void* object) const {
        return (LocalOf<Pieces>::may_be_stale(object) || ...);
    }
    [[nodiscard]] Address current(Address object) const {
        ((object =
              LocalOf<Pieces>::may_be_stale(object) ? LocalOf<Pieces>::current(object) : object),
         ...);
        return object;
    }
};

template <class Piece>
concept KeepsSnapshot = Piece::keeps_snapshot;
template <class Piece>
concept KeepsAges = Piece::keeps_ages;

/// For a plan's `Barrier`. Marking runs beside the mutators only if one of the pieces says
/// `static constexpr bool keeps_snapshot = true`, and so gives the marker all that `log` gets.
template <class... Pieces>
struct Barriers {
    static constexpr bool keeps_snapshot = (KeepsSnapshot<Pieces> || ...);
    static constexpr bool keeps_ages = (KeepsAges<Pieces> || ...);

    template <class Config>
    using Local = BarrierSet<Config, Pieces...>;

    template <class... More>
    using With = Barriers<Pieces..., More...>;
};

}  // namespace tricolor::engine
