// Every value of the public enums.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include <tricolor/tools/why_alive.hpp>
#include <tricolor/tricolor.hpp>

namespace {

/// Whether the values differ, and have different names where they have any.
template <class Enum>
bool are_distinct(std::initializer_list<Enum> values) {
    if constexpr (requires { name_of(Enum{}); }) {
        std::set<std::string> names;
        for (const Enum value : values) names.insert(name_of(value));
        return names.size() == values.size();
    }
    return std::set<Enum>(values).size() == values.size();
}

TEST_CASE("enums") {
    {
        using enum tricolor::Phase;
        CHECK(are_distinct({closing, copying, evacuation_pause, idle, marking, recycling,
                            references, starting, sweeping, updating}));
    }
    {
        using enum tricolor::Activity;
        CHECK(are_distinct({balancing,    card_clearing, remset_scan, choosing,     code_roots,
                            compacting,   enqueueing,    ephemerons,  field_update, finalizers,
                            freeing,      handshake,     hot_cards,   object_copy,  phantom,
                            promoting,    refinement,    reviving,    safepoint,    remset_update,
                            shared_roots, soft,          sweeping,    termination,  thread_roots,
                            tracing,      weak,          weak_roots,  weak_tables}));
    }
    {
        using enum tricolor::CollectionKind;
        CHECK(are_distinct({concurrent, degenerate, full, mixed, young}));
    }
    {
        using enum tricolor::CollectionCause;
        CHECK(are_distinct({allocation_failure, allocation_rate, eden_full, external_bytes, idle,
                            periodic, last_resort, marking_start, requested}));
    }
    {
        using enum tricolor::PauseKind;
        CHECK(are_distinct({arming, closing, evacuation, finishing, full, inspection, marking,
                            publishing, starting}));
    }
    {
        using enum tricolor::ReferenceKind;
        CHECK(are_distinct({ephemeron, final, phantom, root, soft, weak}));
    }
    {
        using enum tricolor::SoftPolicy;
        CHECK(are_distinct({always_clear, least_recently_used, until_out_of_memory}));
    }
    {
        using enum tricolor::Termination;
        CHECK(are_distinct({finished, gave_up, more_work}));
    }
    {
        using enum tricolor::RootKind;
        CHECK(are_distinct({cleared, finalizable, global, pin, scoped, source, stable_source}));
    }
    {
        using enum tricolor::LinkKind;
        CHECK(are_distinct({ephemeron_holder, ephemeron_key, immovable, root, slot, soft_slot}));
    }
    {
        using enum tricolor::OutOfMemory::Cause;
        CHECK(are_distinct({address_limit, heap_full, os_refused, too_large}));
    }
}

}  // namespace
