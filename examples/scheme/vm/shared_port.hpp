// A port that threads take turns to use.
#pragma once

#include <mutex>

#include "front/port.hpp"

namespace scheme {

class SharedPort {
public:
    explicit SharedPort(auto&&... arguments) : port_(arguments...), is_file_(port_.is_file()) {}

    /// Returns `action(port)`. For a file this may wait, so a mutator calls it inside `Blocked`.
    auto use(auto&& action) {
        const std::lock_guard lock(mutex_);
        return action(port_);
    }

    [[nodiscard]] const std::string& name() const { return port_.name(); }
    [[nodiscard]] bool is_input() const { return port_.is_input(); }
    /// It stays so once it is closed, since the lock may still be held by whoever closes it.
    [[nodiscard]] bool is_file() const { return is_file_; }

private:
    std::mutex mutex_;
    Port port_;
    bool is_file_;
};

}  // namespace scheme
