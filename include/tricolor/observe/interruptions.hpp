// How one collection held up the mutators.
#pragma once

#include <tricolor/observe/events.hpp>

namespace tricolor::detail {

/// A `ThreadLabel` that outlives its thread.
class KeptLabel {
public:
    KeptLabel() = default;
    explicit KeptLabel(ThreadLabel thread)
        : id_(thread.id),
          size_(static_cast<std::uint8_t>(thread.name.copy(name_.data(), name_.size()))) {}

    [[nodiscard]] ThreadLabel get() const { return {{name_.data(), size_}, id_}; }

private:
    long id_ = 0;
    std::array<char, 47> name_{};
    std::uint8_t size_ = 0;
};

struct Interruptions {
    struct Pauses {
        unsigned count = 0;
        Duration total{};
    };

    EnumMap<PauseKind, Pauses> pauses;
    Duration longest_pause{};
    Duration longest_wait{};  // for a safepoint
    KeptLabel slowest_thread;
    Duration assists{};
    Duration stalls{};  // the part of the assists in which a mutator had no room
};

}  // namespace tricolor::detail
