// What a check of the conformance kit comes to.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

namespace tricolor::testing {

/// Any number of threads may add to it.
class Report {
public:
    Report() = default;
    Report(const Report& other) : failure_(other.failure()), has_failed_(!other.passed()) {}
    Report& operator=(const Report&) = delete;
    ~Report() = default;

    [[nodiscard]] bool passed() const { return !has_failed_.load(std::memory_order_relaxed); }
    /// The first promise that was broken, or nothing.
    [[nodiscard]] std::string failure() const {
        const std::lock_guard lock(mutex_);
        return failure_;
    }

    /// Returns `holds`.
    bool expect(bool holds, std::string_view otherwise) {
        if (holds) return true;
        const std::lock_guard lock(mutex_);
        if (!has_failed_.exchange(true)) failure_ = otherwise;
        return false;
    }

private:
    mutable std::mutex mutex_;
    std::string failure_;
    std::atomic<bool> has_failed_ = false;
};

}  // namespace tricolor::testing
