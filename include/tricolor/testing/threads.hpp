// Threads for the checks of the conformance kit.
#pragma once

#include <functional>
#include <thread>
#include <vector>

#include <tricolor/base/address.hpp>

namespace tricolor::detail::kit {

/// Runs `body(index)` on that many new threads, and waits for them.
inline void on_threads(unsigned count, const std::function<void(unsigned)>& body) {
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (unsigned index = 0; index < count; ++index) threads.emplace_back(body, index);
    for (std::thread& thread : threads) thread.join();
}

}  // namespace tricolor::detail::kit
