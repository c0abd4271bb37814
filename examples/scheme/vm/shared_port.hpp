// A port that threads take turns to use.
#pragma once

#include <mutex>

#include "front/port.hpp"

namespace scheme {

class SharedPort {
public:
    explicit SharedPort(auto&&... arguments) : port_(arguments...) {}

    /// Returns `action(port)`. Both the lock and the port may wait, so a mutator calls this inside
    /// `Blocked`.
    auto use(auto&& action) {
        const std::lock_guard lock(mutex_);
        return action(port_);
    }

    [[nodiscard]] const std::string& name() const { return port_.name(); }
    [[nodiscard]] bool is_input() const { return port_.is_input(); }

private:
    std::mutex mutex_;
    Port port_;
};

}  // namespace scheme
