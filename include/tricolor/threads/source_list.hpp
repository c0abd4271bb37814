// Users' callbacks that workers claim and run, while other threads add and remove them.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <utility>

#include <boost/intrusive/list.hpp>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/base/os.hpp>

namespace tricolor::engine {

template <class Visitor>
class SourceList : Stationary {
public:
    /// A source comes in parts, which different workers may scan at the same time.
    class Source : public boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::normal_link>>,
                   Stationary {
    public:
        using Callback = std::function<void(Visitor&, std::size_t part)>;

        Source(std::size_t parts, Callback callback)
            : callback_(std::move(callback)), parts_(parts) {}

        void scan(Visitor& visitor, std::size_t part) const noexcept { callback_(visitor, part); }

    private:
        friend SourceList;

        Callback callback_;
        std::size_t parts_;
        std::size_t parts_claimed_ = 0;
        std::uint64_t finished_scan_ = 0;  // the last scan in which all its parts were claimed
        unsigned scanners_ = 0;
    };

    /// It is not part of a scan that has already begun.
    void add(Source& source) {
        const std::lock_guard lock(mutex_);
        source.finished_scan_ = scan_;
        scanned_.push_back(source);
    }

    /// After this no worker touches the source until the next `begin_scan`. If the current scan
    /// had yet to reach it, `catch_up()` is called, and the scan does not end before it returns.
    void withdraw_from_scan(Source& source, FunctionRef<void()> catch_up) {
        std::unique_lock lock(mutex_);
        withdraw_from_scan(source, catch_up, lock);
    }

    void remove(Source& source, FunctionRef<void()> catch_up = {}) {
        std::unique_lock lock(mutex_);
        withdraw_from_scan(source, catch_up, lock);
        scanned_.erase(scanned_.iterator_to(source));
    }

    [[nodiscard]] std::size_t size() {
        const std::lock_guard lock(mutex_);
        return scanned_.size() + unscanned_.size();
    }

    void begin_scan() {
        const std::lock_guard lock(mutex_);
        ++scan_;
        unscanned_.splice(unscanned_.end(), scanned_);
        has_unscanned_.store(!unscanned_.empty(), relaxed);
    }

    /// Pairs with `retire`: who sees false also sees what a `catch_up` did.
    [[nodiscard]] bool has_unscanned() const { return has_unscanned_.load(acquire); }

    /// Claims and scans one part of one source. Returns false if there was none.
    bool scan_one(Visitor& visitor) {
        return claim_one(
            [&](const Source& source, std::size_t part) { source.scan(visitor, part); });
    }

    bool claim_one(FunctionRef<void(const Source&, std::size_t part)> scan) {
        if (!has_unscanned()) return false;
        std::unique_lock lock(mutex_);
        if (unscanned_.empty()) return false;
        Source& source = unscanned_.front();
        const std::size_t part = source.parts_claimed_++;
        if (source.parts_claimed_ == source.parts_) retire(source);
        ++source.scanners_;
        lock.unlock();
        scan(source, part);
        lock.lock();
        if (--source.scanners_ == 0) scan_ended_.notify_all();
        return true;
    }

    [[nodiscard]] std::mutex& mutex() { return mutex_; }

    /// In the child of a fork, between scans.
    void forget_threads(std::span<const AddressRange> stacks) {
        renew(scan_ended_);
        scanned_.remove_if([&](const Source& source) { return any_contains(stacks, &source); });
    }

    /// Runs every callback here, without taking part in a scan.
    void scan_all(Visitor& visitor) { scan_all(visitor, std::unique_lock(mutex_)); }

    /// The same for a caller who holds the mutex, so that no source goes between two scans.
    void scan_all(Visitor& visitor, const std::unique_lock<std::mutex>& held) {
        for_each_part([&](const Source& source, std::size_t part) { source.scan(visitor, part); },
                      held);
    }

    void for_each_part(FunctionRef<void(const Source&, std::size_t part)> visit,
                       const std::unique_lock<std::mutex>& /*held*/) const {
        for (const auto* list : {&scanned_, &unscanned_}) {
            for (const Source& source : *list) {
                for (std::size_t part = 0; part < source.parts_; ++part) visit(source, part);
            }
        }
    }

    /// Shares the parts among workers, who count them in `next`. Their driver holds the mutex.
    void scan_claimed(Visitor& visitor, std::atomic<std::size_t>& next,
                      const std::unique_lock<std::mutex>& held) const {
        std::size_t claimed = next.fetch_add(1, relaxed);
        std::size_t position = 0;
        for_each_part(
            [&](const Source& source, std::size_t part) {
                if (position++ != claimed) return;
                source.scan(visitor, part);
                claimed = next.fetch_add(1, relaxed);
            },
            held);
    }

private:
    void withdraw_from_scan(Source& source, FunctionRef<void()> catch_up,
                            std::unique_lock<std::mutex>& lock) {
        const detail::NoCancellation no_cancellation;
        scan_ended_.wait(lock, [&] { return source.scanners_ == 0; });
        if (source.finished_scan_ == scan_) return;
        if (catch_up) catch_up();
        retire(source);
    }

    void retire(Source& source) {
        source.parts_claimed_ = 0;
        source.finished_scan_ = scan_;
        scanned_.splice(scanned_.end(), unscanned_, unscanned_.iterator_to(source));
        has_unscanned_.store(!unscanned_.empty(), release);
    }

    std::mutex mutex_;
    ConditionVariable scan_ended_;
    boost::intrusive::list<Source> unscanned_;
    boost::intrusive::list<Source> scanned_;
    std::uint64_t scan_ = 0;
    std::atomic<bool> has_unscanned_ = false;
};

}  // namespace tricolor::engine
