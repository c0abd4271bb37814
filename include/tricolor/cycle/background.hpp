// What a heap does on other threads: working on cycles, and noticing that it is idle.
#pragma once

#include <array>

#include <tricolor/cycle/cycle.hpp>

namespace tricolor::detail {

template <class Config>
class Background {
    using Limit = WorkLimit<typename Config::Os>;

public:
    Background(World<Config>& world, Gate& gate, const Sizer<Config>& sizer, Cycle<Config>& cycle,
               bool is_paced)
        : world_(world),
          gate_(gate),
          sizer_(sizer),
          cycle_(cycle),
          is_paced_(is_paced),
          workers_(world.setup.concurrent_workers, {}, world.workers.executor,
                   [this](unsigned index) { work(world_.setup.pause_workers + index); }),
          watcher_(std::min(world.setup.concurrent_workers, 1U),
                   std::min<Duration>(world.setup.options.idle_delay, std::chrono::seconds(1)),
                   world.workers.executor, [this](unsigned /*index*/) { look_for_idleness(); }) {}

    ~Background() { end_threads(); }

    /// When the heap is destroyed. Any mutators that are left collect by themselves from now on.
    /// With none, a running cycle is abandoned within one quantum of work.
    void end_threads() {
        const bool has_mutators = world_.mutators.safepoints.has_threads();
        if (!has_mutators) gate_.cancel();
        for (Crew* crew : crews()) crew->close();
        gate_.send_workers_away();
        if (!has_mutators) {
            for (Crew* crew : crews()) crew->wait();
            return world_.workers.join();
        }
        // What callbacks use may be destroyed next. A worker that waits for a mutator, such as the
        // one that has called `exit`, runs none and cannot be joined.
        for (Backoff backoff; (workers_.is_working() || watcher_.is_working()) &&
                              !world_.mutators.safepoints.is_waiting_for_threads();) {
            backoff.wait();
        }
    }

    /// Whether collections start by themselves.
    [[nodiscard]] bool is_paced() const { return is_paced_ && stops_.load(relaxed) == 0; }
    void stop_pacing() { stops_.fetch_add(1, relaxed); }
    void restart_pacing() {
        require(stops_.fetch_sub(1, relaxed) != 0,
                "restart_collecting was called without stop_collecting");
    }

    /// When the gate opens.
    void call() { workers_.call(); }
    [[nodiscard]] bool is_working() const { return workers_.is_working(); }

    /// Whenever the heap may have grown.
    void watch_for_idleness() {
        if (is_paced() && !watcher_.is_called() && sizer_.is_above_floor()) watcher_.call();
    }

    /// On any thread that is no running mutator. Returns whether it has begun a collection.
    bool collect_if_idle() {
        if (!is_paced() || !cycle_.resizer().is_time_to_check_idleness() || !gate_.try_drive())
            return false;
        const std::optional<CollectionCause> cause = cycle_.resizer().check_idleness();
        cause ? collect_unhurriedly(*cause) : gate_.rest();
        return cause.has_value();
    }

    /// For the driver, before a fork. A thread that is starting or ending may hold locks of the C
    /// library or of a sanitizer, which the child would never get.
    void suspend() {
        for (Crew* crew : crews()) crew->suspend();
        world_.workers.join();
    }

    /// New threads start when they are needed.
    void resume(bool in_child) {
        for (Crew* crew : crews()) crew->resume(in_child);
        if (!in_child) watch_for_idleness();
    }

private:
    void work(unsigned worker) {
        const Limit limit =
            Limit(Limit::unlimited, WhenIdle::wait, gate_.must_yield(), world_.setup.os);
        while (gate_.try_enter()) {
            if (gate_.leave(cycle_.work(worker, limit))) cycle_.advance();
        }
    }

    std::array<Crew*, 3> crews() { return {&workers_, &watcher_, &world_.workers.helpers}; }

    /// A process ends only with its last thread. So this stops once the program's threads have left
    /// the heap, and what they left has been given back.
    void look_for_idleness() {
        if (is_paced() && !collect_if_idle() &&
            world_.mutators.safepoints.is_deserted(attachments_) && gate_.try_drive()) {
            if (!cycle_.resizer().has_grown_since_idle()) return gate_.rest();
            collect_unhurriedly(CollectionCause::idle);
        }
        watch_for_idleness();
    }

    /// For the driver.
    void collect_unhurriedly(CollectionCause cause) {
        // A pause would stop every thread for as long as one sleeps outside `Blocked`.
        world_.mutators.handshake(Phase::idle, [](auto& /*thread*/) {});
        cycle_.launch(cause);
    }

    World<Config>& world_;
    Gate& gate_;
    const Sizer<Config>& sizer_;
    Cycle<Config>& cycle_;
    const bool is_paced_;
    std::atomic<unsigned> stops_ = 0;
    std::uint64_t attachments_ = 0;  // as the watcher last saw them
    // Last, because their threads use everything above.
    Crew workers_;
    Crew watcher_;
};

}  // namespace tricolor::detail
