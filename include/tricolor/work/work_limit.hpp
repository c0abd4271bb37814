// Tells a worker when to put its work down.
#pragma once

#include <atomic>

#include <tricolor/base/os.hpp>

namespace tricolor::detail {

/// What a worker does when the only work left is in the hands of others.
enum class WhenIdle { wait, leave };

/// Workers ask after each quantum of work, so each turn makes progress however short it is.
template <class Os>
class WorkLimit {
public:
    [[TRICOLOR_HIDDEN]] static constexpr Duration unlimited = Duration::max();

    WorkLimit(Duration budget, WhenIdle when_idle, const std::atomic<bool>& must_yield,
              const Os& os)
        : os_(os), must_yield_(must_yield), when_idle_(when_idle) {
        if (budget < unlimited / 2) deadline_ = os.now() + budget;
    }

    [[nodiscard]] bool reached() const {
        return must_yield_.load(relaxed) || (deadline_ != unlimited && os_.now() >= deadline_);
    }

    [[nodiscard]] bool ends_idling() const { return when_idle_ == WhenIdle::leave || reached(); }

private:
    [[TRICOLOR_OVERLAPS]] Os os_;
    const std::atomic<bool>& must_yield_;
    WhenIdle when_idle_;
    Duration deadline_ = unlimited;
};

}  // namespace tricolor::detail
