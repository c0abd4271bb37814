// Numbered threads that run one function, and are joined together.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <tricolor/base/contract.hpp>

namespace tricolor::detail {

/// The owner must have told the function to return before this is destroyed.
template <class Os>
class ThreadGroup : Stationary {
public:
    /// Starts as many of the `wanted` threads as the system allows.
    ThreadGroup(unsigned wanted, std::function<void(unsigned)> body, const Os& os)
        : os_(os), body_(std::move(body)), members_(wanted) {
        for (Member& member : members_) {
            member = {this, size_, std::nullopt};
            member.thread = os_.start_thread(&run, &member);
            if (!member.thread) break;
            ++size_;
        }
    }

    ~ThreadGroup() {
        for (Member& member : members_) {
            if (member.thread) os_.join_thread(*member.thread);
        }
    }

    [[nodiscard]] unsigned size() const { return size_; }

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
    unsigned size_ = 0;
};

}  // namespace tricolor::detail
