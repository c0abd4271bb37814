// Starts and joins threads on Windows, by the same library as the compiler's `std::thread`.
#pragma once

#include <optional>

#if defined(__MINGW32__) && !defined(_MSC_VER)

#include <pthread.h>

namespace tricolor::detail::windows {

/// MinGW adopts any other thread that uses a `thread_local`. As that ends, it takes the loader's
/// lock and then MinGW's, and deadlocks with a `std::thread` that takes them the other way round.
struct Threads {
    using Thread = pthread_t;

    static std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) {
        Thread thread{};
        if (pthread_create(&thread, nullptr, entry, argument) != 0) return std::nullopt;
        return thread;
    }

    static void join_thread(Thread thread) { pthread_join(thread, nullptr); }
};

}  // namespace tricolor::detail::windows

#else

#include <process.h>

#include <memory>

#include <tricolor/base/address.hpp>
#include <tricolor/base/systems/windows_api.hpp>

namespace tricolor::detail::windows {

struct Threads {
    using Thread = void*;

    static std::optional<Thread> start_thread(void* (*entry)(void*), void* argument) {
        auto* start = new (std::nothrow) Start{entry, argument};
        if (start == nullptr) return std::nullopt;
        const std::uintptr_t thread = _beginthreadex(nullptr, 0, run, start, 0, nullptr);
        if (thread != 0) return engine::from_integer(thread);
        delete start;
        return std::nullopt;
    }

    static void join_thread(Thread thread) {
        WaitForSingleObject(thread, forever);
        CloseHandle(thread);
    }

private:
    struct Start {
        void* (*entry)(void*);
        void* argument;
    };

    static unsigned run(void* given) {
        const Start start = *std::unique_ptr<Start>(static_cast<Start*>(given));
        start.entry(start.argument);
        return 0;
    }
};

}  // namespace tricolor::detail::windows

#endif
