// doctest's runner, and the helpers that every test program shares.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <fstream>

#include <array>
#include <csignal>
#include <cstdlib>
#include <random>
#include <vector>

#include "harness.hpp"

namespace test {

std::string abort_message(const std::function<void()>& action) {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        dup2(ends[1], STDERR_FILENO);
        action();
        _exit(0);
    }
    close(ends[1]);
    std::string message;
    for (char c = 0; read(ends[0], &c, 1) == 1;) message += c;
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT ? message : "(it did not abort)";
}

bool holds_in_child(const std::function<bool()>& check) {
    const pid_t child = fork();
    if (child == 0) _exit(check() ? 0 : 1);
    return has_succeeded(child);
}

bool has_succeeded(int child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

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

}  // namespace test
