// Processes that are short of something, or are being watched.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "runtime.hpp"

namespace process {

inline std::size_t status_field(const std::string& path, const std::string& name, int base) {
    std::ifstream status(path);
    std::string word;
    while (status >> word && word != name + ":") {
    }
    status >> word;
    return std::stoull(word, nullptr, base);
}

/// Takes what is written to standard error while it lives.
class Errors {
public:
    Errors() { dup2(file_, STDERR_FILENO); }
    ~Errors() { dup2(terminal_, STDERR_FILENO); }

    [[nodiscard]] bool have(const char* words) const {
        std::array<char, 512> text{};
        return pread(file_, text.data(), text.size() - 1, 0) > 0 &&
               std::strstr(text.data(), words) != nullptr;
    }

private:
    int terminal_ = dup(STDERR_FILENO);
    int file_ = memfd_create("errors", 0);
};

/// The stack lies above a guard page, and its thread has all of it.
inline void on_stack_of(std::size_t bytes, std::function<void()> body) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, bytes) == 0);
    pthread_t thread{};
    const auto run = [](void* given) -> void* {
        return (*static_cast<std::function<void()>*>(given))(), nullptr;
    };
    EXPECT(pthread_create(&thread, &attributes, run, &body) == 0);
    pthread_join(thread, nullptr);
}

/// Returns false if the mutator is refused.
inline bool works_on_stack_of(std::size_t bytes, const char* topics) {
    Heap heap({.max_bytes = 32 * mib, .log = {topics}});
    bool is_refused = false;
    on_stack_of(bytes, [&] {
        try {
            Mutator m(heap);
            work(m);
            const Root kept(m, list(m, 1000));
            EXPECT(m.try_allocate<Link>(32 * mib, 32 * mib) == nullptr);  // after compacting
        } catch (const std::runtime_error& error) {
            std::fputs(error.what(), stderr);
            is_refused = true;
        }
    });
    return !is_refused;
}

CASE(small_stack_is_refused_or_is_enough) {
    const auto least = static_cast<std::size_t>(PTHREAD_STACK_MIN);
    for (std::size_t bytes = least; bytes <= least + 32 * kib; bytes += 4 * kib) {
        const Errors errors;
        const pid_t child = fork();
        const auto works = [&](const char* topics) { return works_on_stack_of(bytes, topics); };
        if (child == 0) std::_Exit(works("all") && works("all,json") ? 0 : 2);
        const int status = status_of(child);
        if (status == 0) return;
        EXPECT((status == 2 << 8 || WTERMSIG(status) == SIGABRT) && errors.have("KiB of stack"));
    }
    EXPECT(false);
}

CASE(no_file_descriptor_is_free) {
    const rlimit few{32, 32};
    EXPECT(setrlimit(RLIMIT_NOFILE, &few) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
    Heap heap;
    Mutator m(heap);
    work(m);
    const Heap::Blocked blocked(m);
    std::thread([&] {
        Mutator own(heap);
        work(own);
    }).join();
}

CASE(workers_take_the_signals_of_profilers_and_no_others) {
    Heap heap({.pause_workers = 2, .concurrent_workers = 1});
    Mutator m(heap);
    work(m);
    const auto bit = [](int signal) { return std::size_t{1} << (signal - 1); };
    int workers = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        if (task.path().filename() == std::to_string(getpid())) continue;
        ++workers;
        // The C library starts a thread with every signal blocked.
        std::size_t blocked = ~std::size_t{0};
        while ((blocked & bit(SIGSEGV)) != 0)
            blocked = status_field(task.path() / "status", "SigBlk", 16);
        EXPECT((blocked & (bit(SIGPROF) | bit(SIGTRAP) | bit(SIGINT))) == bit(SIGINT));
    }
    EXPECT(workers == 2);
}

CASE(empty_heap_maps_little_that_is_writable) {
    const auto writable = [] { return status_field("/proc/self/status", "VmData", 10) * kib; };
    const std::size_t before = writable();
    Heap heap({.max_bytes = 32768 * mib, .pause_workers = 2, .concurrent_workers = 1});
    const Mutator m(heap);
    EXPECT(writable() - before < 16 * mib);
}

CASE(locked_pages_keep_what_they_held) {
    Heap heap({.max_bytes = 64 * mib,
               .concurrent_workers = 0,
               .idle_delay = std::chrono::milliseconds(1)});
    Mutator m(heap);
    for (int round = 0; round < 4; ++round) {
        std::vector<Heap::GlobalRoot> large;
        for (int i = 0; i < 40; ++i) {
            Link* object = m.allocate<Link>(mib, mib);
            char* const bytes = reinterpret_cast<char*>(object + 1);
            EXPECT(std::all_of(bytes, bytes + mib - sizeof(Link), [](char c) { return c == 0; }));
            std::memset(bytes, 1, mib - sizeof(Link));
            if (round == 0 && i % 8 == 0) EXPECT(mlock(bytes + mib / 2, 1) == 0);
            large.emplace_back(m, object);
        }
        large.clear();
        m.collect();
        for (int i = 0; i < 50; ++i) usleep(1000), m.step(std::chrono::milliseconds(1));
    }
}

CASE(stuck_thread_is_named_on_standard_error) {
    const Errors errors;
    Heap heap({.stuck_thread_warning = std::chrono::milliseconds(5)});
    Mutator m(heap);
    std::atomic<bool> is_attached = false;
    std::jthread stuck([&] {
        const Mutator own(heap, "spinner");
        for (is_attached = true; !errors.have("\n");) {
        }
    });
    while (!is_attached) std::this_thread::yield();
    m.collect();
    stuck.join();
    EXPECT(errors.have("\"spinner\", which has neither polled"));
}

}  // namespace process
