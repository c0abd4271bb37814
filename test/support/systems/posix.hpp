// The harness on Linux and macOS. For main.cpp alone.
#pragma once

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "../harness.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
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

int fork_child(const std::function<bool()>& check) {
    const pid_t child = fork();
    if (child == 0) _exit(check() ? 0 : 1);
    return child;
}

bool has_succeeded(int child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

void set_variable(const char* name, const char* value) {
    REQUIRE((*value != 0 ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

void on_small_stack(std::size_t bytes, void (*body)()) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes,
                              std::max(bytes, static_cast<std::size_t>(PTHREAD_STACK_MIN)));
    const auto run = [](void* function) -> void* {
        (*static_cast<void (**)()>(function))();
        return nullptr;
    };
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, run, static_cast<void*>(&body)) == 0);
    pthread_join(thread, nullptr);
}

}  // namespace test
// NOLINTEND(misc-definitions-in-headers)
