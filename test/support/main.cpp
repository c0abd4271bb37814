// doctest's runner, and the helpers that every test program shares.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <vector>

#ifdef _WIN32
#include "systems/windows.hpp"
#else
#include "systems/posix.hpp"
#endif

namespace test {

std::size_t process_status(const std::string& name) {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != name + ":";) {
    }
    std::size_t kibibytes = 0;
    status >> kibibytes;
    REQUIRE(status.good());
    return kibibytes * 1024;
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const char* given = std::getenv(name);
    return given != nullptr ? std::stoull(given) : otherwise;
}

std::uint64_t seed() {
    return setting("TRICOLOR_TEST_SEED", std::random_device()());
}

void on_threads(unsigned count, const std::function<void(unsigned)>& body) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (unsigned i = 0; i < count; ++i) threads.emplace_back(body, i);
}

void soak(unsigned least_runs, const std::function<std::uint64_t(std::uint64_t)>& run) {
    using Clock = std::chrono::steady_clock;
    const auto end = Clock::now() + std::chrono::seconds(setting("TRICOLOR_SOAK_SECONDS", 0));
    std::uint64_t collections = 0;
    std::uint64_t runs = 0;
    for (const std::uint64_t first = seed(); runs < least_runs || Clock::now() < end; ++runs) {
        INFO("replay with TRICOLOR_TEST_SEED=", first + runs);
        collections += run(first + runs);
    }
    std::printf("tally: %" PRIu64 " runs, %" PRIu64 " collections\n", runs, collections);
}

}  // namespace test
