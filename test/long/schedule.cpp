// Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, 2010): the
// thread of highest priority runs, and at a few random steps the running one drops to the lowest.
// This program has one real thread, and replaces the C library's locks, conditions, clock and
// stack bounds.
#include "schedule.hpp"

#include <pthread.h>
#include <ucontext.h>
#include <span>
#include <utility>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <optional>
#include <random>
#include <vector>

namespace test {
namespace {

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t second = 1'000'000'000;

void** local_word = nullptr;
void* first_local = nullptr;

struct Fiber {
    ucontext_t context{};
    std::span<char> stack;
    std::function<void()> body;
    std::int64_t priority = 0;
    std::optional<void*> local;
    const void* awaits = nullptr;
    std::int64_t deadline = never;
    bool has_ended = false;
};

class Schedule {
public:
    Schedule(std::uint64_t seed, std::span<char> own_stack) : random_(seed) {
        fibers_.reserve(max_fibers);
        fibers_.emplace_back().priority = new_priority();
        self().stack = own_stack;
        plan_change();
    }

    unsigned start(std::function<void()> body, void (*entry)()) {
        static std::array<std::array<char, 256 << 10>, max_fibers> stacks;
        auto& stack = stacks.at(fibers_.size());
        Fiber& fiber = fibers_.emplace_back();
        fiber.body = std::move(body);
        fiber.stack = stack;
        fiber.priority = new_priority();
        getcontext(&fiber.context);
        fiber.context.uc_stack = {stack.data(), 0, stack.size()};
        makecontext(&fiber.context, entry, 0);
        return static_cast<unsigned>(fibers_.size() - 1);
    }

    void run_body() {
        self().body();
        self().has_ended = true;
        wake(&self());
        choose();
    }

    void join(unsigned thread) {
        while (!fibers_[thread].has_ended) wait(&fibers_[thread], never);
    }

    /// Most steps are in a few loops, so the operations that are seldom reached get changes of
    /// their own.
    void step(std::size_t site) {
        now += tick_;
        if (++result.steps > max_steps) stop("the threads make no progress");
        const bool is_rare =
            rare_share_ != 0 && random_() % (++visits_[site % visits_.size()] * rare_share_) == 0;
        if (result.steps == next_change_) {
            plan_change();
            yield();
        } else if (is_rare || ++turn_ > longest_turn) {
            yield();
        }
    }

    void yield() {
        self().priority = --lowest_;
        choose();
    }

    /// Returns false if the deadline came first.
    bool wait(const void* awaited, std::int64_t deadline) {
        self().awaits = awaited;
        self().deadline = deadline;
        choose();
        return std::exchange(self().awaits, nullptr) == nullptr;
    }

    void wake(const void* awaited, std::size_t most = max_fibers) {
        for (Fiber& fiber : fibers_) {
            if (fiber.awaits == awaited && most != 0) fiber.awaits = nullptr, --most;
        }
    }

    /// Switches to the best thread that can run.
    void choose() {
        const auto rank = [this](const Fiber& fiber) {
            const std::int64_t ready = fiber.has_ended           ? never
                                       : fiber.awaits != nullptr ? std::max(now, fiber.deadline)
                                                                 : now;
            return std::pair(ready, -fiber.priority);
        };
        Fiber& best = *std::ranges::min_element(fibers_, {}, rank);
        now = rank(best).first;
        if (now > 3600 * second) stop("the threads are deadlocked");
        Fiber& last = self();
        if (&best == &last) return;
        turn_ = 0;
        running_ = static_cast<std::size_t>(&best - fibers_.data());
        ++result.switches;
        result.digest = (result.digest * 1'000'003 + result.steps) * 31 + running_;
        if (local_word != nullptr)
            last.local = std::exchange(*local_word, best.local.value_or(first_local));
        swapcontext(&last.context, &best.context);
    }

    [[nodiscard]] unsigned running() const { return static_cast<unsigned>(running_); }

    [[nodiscard]] std::span<char> stack() const { return fibers_[running_].stack; }

    ScheduleResult result;
    std::int64_t now = 0;

private:
    static constexpr std::size_t max_fibers = 64;
    static constexpr std::uint64_t max_steps = 500'000'000;
    /// A thread that waits in a loop without yielding must not keep the others out for ever.
    static constexpr std::uint64_t longest_turn = 20'000;

    [[noreturn]] static void stop(const char* cause) {
        std::fprintf(stderr, "%s\n", cause);
        std::abort();
    }

    Fiber& self() { return fibers_[running_]; }
    std::int64_t new_priority() { return static_cast<std::int64_t>(random_() >> 32); }
    void plan_change() { next_change_ = result.steps + 1 + random_() % change_interval_; }

    std::mt19937_64 random_;
    std::uint64_t change_interval_ = std::uint64_t{200} << random_() % 10;
    std::uint64_t rare_share_ = random_() % 4 * 3;
    std::int64_t tick_ = std::int64_t{10} << random_() % 8;
    std::uint64_t next_change_ = 0;
    std::uint64_t turn_ = 0;
    std::int64_t lowest_ = 0;
    std::array<std::uint64_t, 4093> visits_{};
    std::vector<Fiber> fibers_;
    std::size_t running_ = 0;
};

Schedule* current = nullptr;
std::uint64_t current_seed = 0;

/// The same wherever the program is loaded.
std::size_t site_of(void* return_address) {
    return reinterpret_cast<std::size_t>(return_address) - reinterpret_cast<std::size_t>(&current);
}

int& is_held(pthread_mutex_t* mutex) {
    return *reinterpret_cast<int*>(mutex);
}

int wait_on(pthread_cond_t* condition, pthread_mutex_t* mutex, std::int64_t deadline) {
    is_held(mutex) = 0;
    current->wake(mutex);
    const bool signalled = current->wait(condition, deadline);
    pthread_mutex_lock(mutex);
    return signalled ? 0 : ETIMEDOUT;
}

}  // namespace

[[gnu::noinline]] void switch_point() {
    if (current != nullptr) current->step(site_of(__builtin_return_address(0)));
}

ScheduleResult run_schedule(std::uint64_t seed, const std::function<void()>& main) {
    for (const int fatal : {SIGABRT, SIGSEGV}) {
        std::signal(fatal, [](int number) {
            std::fprintf(stderr, "replay with TRICOLOR_TEST_SEED=%lu\n", current_seed);
            std::_Exit(128 + number);
        });
    }
    constexpr std::size_t depth = 1 << 20;
    Schedule schedule(current_seed = seed,
                      {static_cast<char*>(__builtin_frame_address(0)) - depth, depth});
    current = &schedule;
    main();
    current = nullptr;
    return schedule.result;
}

unsigned start_scheduled(std::function<void()> body) {
    const unsigned thread = current->start(std::move(body), [] { current->run_body(); });
    current->choose();
    return thread;
}

void join_scheduled(unsigned thread) {
    current->join(thread);
}

void keep_per_thread(void** word) {
    local_word = word;
    first_local = *word;
}

unsigned running_scheduled() {
    return current->running();
}

}  // namespace test

using test::current;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
    if (current == nullptr) return 0;
    current->step(test::site_of(__builtin_return_address(0)));
    while (test::is_held(mutex) != 0) current->wait(mutex, test::never);
    test::is_held(mutex) = 1;
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
    if (current != nullptr) current->step(test::site_of(__builtin_return_address(0)));
    return std::exchange(test::is_held(mutex), 1) != 0 ? EBUSY : 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
    test::is_held(mutex) = 0;
    if (current != nullptr) current->wake(mutex), current->choose();
    return 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
    return test::wait_on(condition, mutex, test::never);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t /*clock*/,
                           const timespec* deadline) {
    return test::wait_on(condition, mutex, deadline->tv_sec * test::second + deadline->tv_nsec);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
    return current->wake(condition, 1), 0;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
    return current->wake(condition), 0;
}

int pthread_attr_getstack(const pthread_attr_t* /*attributes*/, void** begin,
                          std::size_t* bytes) noexcept {
    *begin = current->stack().data();
    *bytes = current->stack().size();
    return 0;
}

int sched_yield() noexcept {
    return current->yield(), 0;
}

int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
    const std::int64_t now = current != nullptr ? current->now : 0;
    *time = {now / test::second, now % test::second};
    return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
