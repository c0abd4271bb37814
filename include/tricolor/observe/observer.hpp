// The concept that observers meet, and the heap's side of reporting to one.
#pragma once

#include <concepts>
#include <functional>
#include <string>

#include <tricolor/base/function_ref.hpp>
#include <tricolor/observe/log_line.hpp>

namespace tricolor {

struct LogOptions {
    /// Any of `gc`, `phases`, `refs`, `queues`, `remset` and `all`, with commas between them. With
    /// `json`, each line is a JSON object.
    std::string topics{};
    /// Gets each line, without its line end, on any thread but one line at a time. It must not
    /// use the heap or throw. Without a sink, lines go to standard error.
    std::function<void(std::string_view)> sink{};
    /// Otherwise the topics in the variable `TRICOLOR_LOG` are added.
    bool ignore_environment = false;
};

struct ObserverSetup {
    unsigned workers;  ///< worker numbers in events are below this
    Duration now;
    const LogOptions& log;
};

/// An observer has a member `on(const Event&)` for each event that it wants; the others are not
/// even timed. It may add to `heap.stats()` in a member `fill(HeapStats&) const`.
template <class Observer>
concept HeapObserver =
    std::constructible_from<Observer, const ObserverSetup&> || std::default_initializable<Observer>;

struct NullObserver {};

namespace engine {

template <HeapObserver Observer, OsLayer Os>
class Reporter {
public:
    template <class Event>
    static constexpr bool wants = requires(Observer& observer, const Event& event) {
        observer.on(event);
    };

    Reporter(unsigned workers, const LogOptions& log, const Os& os)
        : os_(os), observer_(make_observer({workers, os.now(), log})) {}

    [[nodiscard]] Observer& observer() { return observer_; }
    [[nodiscard]] const Observer& observer() const { return observer_; }

    /// Gives the event the number of the running collection, unless it has one.
    template <class Event>
    void report(Event event) noexcept {
        if constexpr (wants<Event>) {
            if constexpr (requires { event.collection; }) {
                if (event.collection == 0) event.collection = collection.load(relaxed);
            }
            observer_.on(std::as_const(event));
        } else if constexpr (std::same_as<Event, StuckThreadEvent>) {
            // A hang must never be silent.
            if (event.holds_up_mutators) detail::describe(event).print();
        }
    }

    /// The time, if the observer wants one of the events that it is for.
    template <class... Events>
    [[nodiscard]] Duration time_for() const {
        if constexpr ((wants<Events> || ...)) return os_.now();
        return {};
    }

    /// Runs and reports `work`, which returns how many items it handled.
    void timed(Phase phase, Activity activity, unsigned worker, FunctionRef<std::uint64_t()> work) {
        const Duration begin = time_for<WorkEvent>();
        const std::uint64_t items = work();
        report(WorkEvent{phase, activity, worker, begin, time_for<WorkEvent>(), items});
    }

    /// The number of the innermost running collection, or 0.
    std::atomic<std::uint64_t> collection = 0;

private:
    static Observer make_observer(const ObserverSetup& setup) {
        if constexpr (std::constructible_from<Observer, const ObserverSetup&>) {
            return Observer(setup);
        } else {
            return Observer();
        }
    }

    [[TRICOLOR_OVERLAPS]] Os os_;
    Observer observer_;
};

}  // namespace engine
}  // namespace tricolor
