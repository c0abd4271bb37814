// What a heap tells its observer.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include <tricolor/base/os.hpp>

namespace tricolor {

/// The parts of a cycle, in their order, of which only a heap that evacuates concurrently has those
/// after `sweeping`; and last the pauses of a generational heap, which can come during any of them.
enum class Phase {
    idle,
    starting,
    marking,
    closing,
    references,
    sweeping,
    copying,
    updating,
    recycling,
    evacuation_pause
};

/// The kinds of work within phases.
enum class Activity {
    refinement,  ///< turning dirty cards into entries of remembered sets
    safepoint,   ///< waiting for threads to stop
    choosing,    ///< retiring buffers, and choosing the regions to evacuate
    hot_cards,
    remset_update,  ///< merging logs and remembered sets into the card table
    thread_roots,   ///< `Root`s, pins and root sources
    shared_roots,   ///< `GlobalRoot`s, stable root sources and the queues of references
    code_roots,     ///< the stable root sources that point to what moves
    promoting,      ///< eden regions, where they stand
    remset_scan,
    object_copy,
    termination,
    tracing,
    handshake,
    balancing,
    soft,
    weak,
    ephemerons,
    weak_roots,
    weak_tables,  ///< weak root sources unlinking their dead entries
    finalizers,   ///< finding the registered objects that are dead
    reviving,     ///< marking them, and what they reach
    phantom,
    enqueueing,
    field_update,  ///< having them refer to the new copies
    card_clearing,
    freeing,
    compacting,
    sweeping  ///< or, on a generational heap, rebuilding remembered sets
};

enum class CollectionKind {
    concurrent,
    degenerate,  ///< a concurrent cycle that was too late, and was finished in a pause
    full,
    young,
    mixed
};

enum class CollectionCause {
    allocation_rate,     ///< the trigger: by default, early enough to finish before the heap fills
    allocation_failure,  ///< an allocation found no room
    last_resort,         ///< the same again, clearing soft slots and moving all that can move
    requested,           ///< `collect`, `collect_young`, `start_collection`, or the stress option
    eden_full,
    marking_start,  ///< a marking begins with nothing young
    external_bytes,
    idle,
    periodic  ///< a large heap had gone long without a marking
};

enum class PauseKind {
    starting,
    marking,  ///< one step of it, with `incremental_update`
    closing,
    publishing,
    arming,
    finishing,
    full,
    evacuation,
    inspection
};

/// `root` is for `WeakRoot`s and the cells of weak root sources.
enum class ReferenceKind { soft, weak, ephemeron, root, final, phantom };

namespace detail {

template <class Enum>
[[TRICOLOR_HIDDEN]] inline constexpr std::array<const char*, 0> names{};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<Phase>{
    "idle",     "starting", "marking",  "closing",   "references",
    "sweeping", "copying",  "updating", "recycling", "evacuation pause"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<Activity>{"refinement",
                                                                "time to safepoint",
                                                                "choosing",
                                                                "hot card cache",
                                                                "remset update",
                                                                "thread roots",
                                                                "shared roots",
                                                                "code roots",
                                                                "promoting in place",
                                                                "remset scan",
                                                                "object copy",
                                                                "termination",
                                                                "tracing",
                                                                "handshake",
                                                                "balancing",
                                                                "soft",
                                                                "weak",
                                                                "ephemerons",
                                                                "weak roots",
                                                                "weak tables",
                                                                "finalizers",
                                                                "reviving",
                                                                "phantom",
                                                                "enqueueing",
                                                                "field update",
                                                                "card clearing",
                                                                "freeing",
                                                                "compacting",
                                                                "sweeping"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<CollectionKind>{"concurrent", "degenerate",
                                                                      "full", "young", "mixed"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<CollectionCause>{
    "allocation rate", "allocation failure", "last resort", "requested", "eden full",
    "marking start",   "external bytes",     "idle",        "periodic"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<PauseKind>{
    "starting",  "marking", "closing",    "publishing", "arming",
    "finishing", "full",    "evacuation", "inspection"};
template <>
[[TRICOLOR_HIDDEN]] inline constexpr std::array names<ReferenceKind>{"soft", "weak",  "ephemeron",
                                                                     "root", "final", "phantom"};

template <class Enum>
concept Named = !names<Enum>.empty();

}  // namespace detail

namespace engine {

template <detail::Named Enum>
constexpr auto all_of() {
    std::array<Enum, detail::names<Enum>.size()> values{};
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
    return values;
}

}  // namespace engine

/// The words that the log uses for a value of one of the enums above.
template <detail::Named Enum>
constexpr const char* name_of(Enum value) {
    return detail::names<Enum>[static_cast<std::size_t>(value)];
}

/// One `T` for each value of one of the enums above.
template <detail::Named Enum, class T>
class EnumMap {
public:
    T& operator[](Enum key) { return items_[static_cast<std::size_t>(key)]; }
    const T& operator[](Enum key) const { return items_[static_cast<std::size_t>(key)]; }

    static constexpr auto keys() { return engine::all_of<Enum>(); }

private:
    std::array<T, detail::names<Enum>.size()> items_{};
};

/// Once the queues are empty, the total of `pushes` equals that of `pops` plus `steals`.
struct QueueStats {
    std::uint64_t pushes = 0;
    std::uint64_t pops = 0;
    std::uint64_t steal_attempts = 0;
    std::uint64_t steals = 0;
    std::uint64_t spills = 0;               ///< tasks moved to the overflow stack
    std::uint64_t refusals = 0;             ///< pushes for which there was no memory
    std::uint64_t deque_high_water = 0;     ///< in tasks
    std::uint64_t overflow_high_water = 0;  ///< in tasks, as seen after this worker's spills

    QueueStats& operator+=(const QueueStats& other) {
        pushes += other.pushes;
        pops += other.pops;
        steal_attempts += other.steal_attempts;
        steals += other.steals;
        spills += other.spills;
        refusals += other.refusals;
        deque_high_water = std::max(deque_high_water, other.deque_high_water);
        overflow_high_water = std::max(overflow_high_water, other.overflow_high_water);
        return *this;
    }
};

struct ReferenceCounts {
    std::uint64_t discovered = 0;  ///< met while the referent was not yet known to be alive
    std::uint64_t cleared = 0;
    std::uint64_t enqueued = 0;

    ReferenceCounts& operator+=(const ReferenceCounts& other) {
        discovered += other.discovered;
        cleared += other.cleared;
        enqueued += other.enqueued;
        return *this;
    }
};

using ReferenceStats = EnumMap<ReferenceKind, ReferenceCounts>;

// Each event's `collection` is the `number` of the `CollectionEvent` that it belongs to, or 0 if it
// comes between collections.

/// A stretch of one worker's work. Different workers report at the same time.
struct WorkEvent {
    Phase phase;
    Activity activity;
    unsigned worker;
    Duration begin;
    Duration end;
    std::uint64_t items;
    std::uint64_t collection = 0;
};

/// A phase has ended. Marking and closing repeat when a closing pause finds too much left to do.
struct PhaseEvent {
    Phase phase;
    Duration begin;
    Duration end;
    std::uint64_t collection = 0;
};

/// Identifies a mutator. The name lasts only as long as the call that reports it.
struct ThreadLabel {
    std::string_view name;
    long id = 0;
};

/// The mutators are running again.
struct PauseEvent {
    PauseKind kind;
    Duration requested;
    Duration stopped;
    Duration resumed;
    ThreadLabel last_to_stop;  ///< its id is 0 if no thread had to be waited for
    std::uint64_t collection = 0;
};

/// A running mutator did its part of a handshake, which held up no other. Different mutators report
/// at the same time.
struct HandshakeEvent {
    Duration begin;
    Duration end;
    ThreadLabel thread;
    std::uint64_t collection = 0;
};

/// A pause or handshake is still waiting for this thread to reach a safepoint.
struct StuckThreadEvent {
    ThreadLabel thread;
    Duration waited;
    /// A mutator is waiting too. Otherwise only the background workers are, which hangs nothing.
    bool holds_up_mutators = false;
    std::uint64_t collection = 0;
};

/// A mutator did collector work, or waited for it. Different mutators report at the same time.
struct AssistEvent {
    Duration begin;
    Duration end;
    bool out_of_room;  ///< it could not have gone on allocating
    ThreadLabel thread{};
    std::uint64_t collection = 0;
};

/// A mutator has attached, or is about to detach. Different mutators report at the same time.
struct MutatorEvent {
    ThreadLabel thread;
    Duration time;
    bool attached;
    std::uint64_t collection = 0;
};

/// The dirty cards that one worker of an evacuating pause dealt with.
struct CardCounts {
    std::uint64_t claimed = 0;
    std::uint64_t scanned = 0;
    std::uint64_t skipped = 0;  ///< because the last marking found nothing alive on them
    std::uint64_t hot = 0;      ///< taken from the hot card cache, for any worker to claim
};

struct EvacuationSummary {
    std::size_t young_regions = 0;
    std::size_t old_regions = 0;
    std::size_t promoted_regions = 0;  ///< of eden, where they stood
    std::size_t retained_regions = 0;  ///< because of a pin, or for want of room
    std::size_t copied_bytes = 0;
    unsigned tenuring_age = 0;
    std::size_t candidates = 0;  ///< left for later pauses
    std::size_t remembered_set_bytes = 0;
    std::uint64_t cards_refined = 0;  ///< since the last pause
    std::span<const CardCounts> cards{};

    // A heap that evacuates concurrently gives `old_regions`, `copied_bytes` and these.
    std::size_t dead_regions = 0;   ///< freed with no copying
    std::size_t staying_bytes = 0;  ///< left in place for want of room
    bool leaves_updating = false;   ///< to the next marking
};

/// A collection has ended. The spans have a row for each worker, and last only for the call.
struct CollectionEvent {
    std::uint64_t number = 0;  ///< from 1
    CollectionKind kind{};
    CollectionCause cause{};
    Duration begin{};
    Duration end{};
    std::size_t used_bytes_before = 0;
    std::size_t used_bytes_after = 0;
    std::size_t live_bytes = 0;  ///< of a young cycle, its survivors; zero for an evacuation pause
    std::size_t capacity_bytes = 0;  ///< what the heap has sized itself to
    std::span<const QueueStats> queues{};
    std::span<const ReferenceStats> references{};
    EvacuationSummary evacuation{};
    Phase out_of_room_in = Phase::idle;  ///< for a degenerate one
    /// It marked the young objects alone. Its kind is `young`, or `degenerate`.
    bool is_young_cycle = false;

    [[nodiscard]] bool is_young_or_mixed() const {
        return kind == CollectionKind::young || kind == CollectionKind::mixed;
    }

    /// It copied without marking, and may have come in the middle of a cycle.
    [[nodiscard]] bool is_evacuation_pause() const {
        return is_young_or_mixed() && !is_young_cycle;
    }
};

}  // namespace tricolor
