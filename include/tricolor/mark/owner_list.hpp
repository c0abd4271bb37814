// Owners that a marking has to come back to.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include <tricolor/base/address.hpp>
#include <tricolor/base/contract.hpp>

namespace tricolor::engine {

class OwnerList {
public:
    /// For any thread. Returns false if memory was refused.
    [[nodiscard]] bool add(Address owner) {
        const std::lock_guard lock(mutex_);
        return try_allocating([&] { owners_.push_back(owner); });
    }

    [[nodiscard]] bool empty() {
        const std::lock_guard lock(mutex_);
        return owners_.empty();
    }

    // The rest is for a pause, while no worker is busy.

    /// Each owner once. `visit` may not add any.
    void for_each(auto&& visit) {
        // Ordering a vector's iterators takes a unique symbol, which would pin a plug-in.
        std::sort(owners_.data(), owners_.data() + owners_.size());
        owners_.erase(std::unique(owners_.begin(), owners_.end()), owners_.end());
        std::for_each(owners_.begin(), owners_.end(), visit);
    }

    void clear() { owners_ = std::vector<Address>(); }

private:
    std::mutex mutex_;
    std::vector<Address> owners_;
};

}  // namespace tricolor::engine
