// Numbered threads that run one function, and are joined together.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <tricolor/base/atomic.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// The owner must have told the function to return before this is destroyed.
template <class Os>
class ThreadGroup : Stationary {
public:
    ThreadGroup(unsigned wanted, std::function<void(unsigned)> body, const Os& os)
        : os_(os), body_(std::move(body)), members_(wanted) {}

    /// The first call starts as many threads as the system allows. Others do not wait for it.
    void start() {
        if (is_started_.exchange(true, relaxed)) return;
        for (Member& member : members_) {
            member = {this, size(), std::nullopt};
            member.thread = os_.start_thread(&run, &member);
            if (!member.thread) break;
            size_.fetch_add(1, relaxed);
        }
    }

    /// In the child of a fork, where the threads do not exist.
    void forget_threads() {
        for (Member& member : members_) member.thread.reset();
        size_.store(0, relaxed);
        is_started_.store(false, relaxed);
    }

    ~ThreadGroup() {
        for (Member& member : members_) {
            if (member.thread) os_.join_thread(*member.thread);
        }
    }

    [[nodiscard]] unsigned size() const { return size_.load(relaxed); }

private:
    struct Member {
        ThreadGroup* group = nullptr;
        unsigned index = 0;
        std::optional<typename Os::Thread> thread;
    };

    static void* run(void* argument) {
        const auto* member = static_cast<Member*>(argument);
        member->group->body_(member->index);
        return nullptr;
    }

    [[no_unique_address]] Os os_;
    std::function<void(unsigned)> body_;
    std::vector<Member> members_;
    std::atomic<unsigned> size_ = 0;
    std::atomic<bool> is_started_ = false;
};

}  // namespace tricolor::detail
