// A check of a reference processor on its own, under a small collector that moves what it keeps.
#pragma once

#include <set>

#include <tricolor/model/encodings.hpp>
#include <tricolor/refs/ref_processor_part.hpp>
#include <tricolor/testing/report.hpp>
#include <tricolor/testing/threads.hpp>

namespace tricolor {

namespace testing {

/// That of the processors which `check_ref_processor` takes.
using Encoding = PlainPointers<void>;

}  // namespace testing

namespace detail::kit {

/// Object `i` lives on as object `count + i`, so every reference to a survivor has to be rewritten.
template <class Processor, class Os>
class ToyCollector {
    using Encoding = testing::Encoding;

public:
    explicit ToyCollector(const Os& os)
        : processor_({to_address(at(0)), to_address(at(0) + 2 * count)}, workers, os) {}

    testing::Report run() {
        processor_.begin_discovery({});
        for (std::size_t group = 0; group < count; group += roles) discover(group);
        while (processor_.scan_some_queued([this](void* object) { return keep(object); })) {
        }
        drain();
        process();
        for (std::size_t group = 0; group < count; group += roles) check(group);
        check_queues();
        return report_;
    }

private:
    /// Each group of objects has one in each role. The first holds the fields.
    enum Role : std::size_t {
        holder,
        live,
        dead,
        finalizable,
        value_of_live,
        value_of_dead,
        roles
    };
    static constexpr std::size_t count = 700 * roles;
    static constexpr unsigned workers = 3;

    struct Toy {
        std::array<WeakSlot<Encoding, Strength::weak, OnClear::notify>, 3>
            weak;  // to the next three roles
        std::array<WeakSlot<Encoding, Strength::phantom>, 3> phantom;
        std::array<Ephemeron<Encoding>, 2> ephemerons;
        std::atomic<bool> is_alive;
    };

    Toy* at(std::size_t i) { return &toys_[i]; }
    void* survivor(void* object) {
        Toy* toy = static_cast<Toy*>(object);
        return toy >= at(count) ? toy : toy->is_alive ? toy + count : nullptr;
    }
    void* keep(void* object) {
        const std::lock_guard lock(mutex_);
        if (!static_cast<Toy*>(object)->is_alive.exchange(true)) grey_.push_back(object);
        return survivor(object);
    }
    void drain() {
        while (!grey_.empty()) {
            void* key = grey_.back();
            grey_.pop_back();
            if (processor_.has_waiting_ephemerons())
                processor_.wake_ephemerons(key, [this](void* value) { keep(value); });
        }
    }

    void discover(std::size_t group) {
        const auto worker = static_cast<unsigned>(group / roles % workers);
        const auto is_alive = [this](void* object) { return survivor(object) != nullptr; };
        const auto expect_taken = [this](bool is_taken) {
            report_.expect(is_taken,
                           "discover refuses a field whose referent is not known to be alive");
        };
        Toy& fields = *at(group);
        for (std::size_t i = 0; i < 3; ++i) {
            cell_of(fields.weak[i]).store(at(group + live + i));
            cell_of(fields.phantom[i]).store(at(group + live + i));
            expect_taken(processor_.discover(worker, fields.weak[i], &fields, is_alive));
            expect_taken(processor_.discover(worker, fields.phantom[i], &fields, is_alive));
        }
        for (std::size_t i = 0; i < 2; ++i) {
            key_of(fields.ephemerons[i]).store(at(group + live + i));
            value_of(fields.ephemerons[i]).store(at(group + value_of_live + i));
            expect_taken(processor_.discover(worker, fields.ephemerons[i], is_alive));
        }
        for (const Role role : {live, finalizable}) {
            report_.expect(processor_.register_finalizer(at(group + role)),
                           "a finalizer was refused");
        }
        keep(at(group + live));
    }

    void process() {
        while (const std::optional<Activity> step =
                   processor_.next_step([](Activity /*own*/) { return true; })) {
            if (RefProcessorBase::is_callers(*step)) {
                drain();
                continue;
            }
            processor_.balance(*step, workers);
            // One worker never turns up.
            on_threads(workers - 1, [&](unsigned worker) {
                while (processor_.work(
                           *step, worker, [this](void* object) { return survivor(object); },
                           [this](void* object) { return keep(object); }) != 0) {
                }
            });
        }
        processor_.end_discovery();
        report_.expect(processor_.is_at_rest(), "it is not at rest after its last step");
    }

    void check(std::size_t group) {
        const auto holds = [&](const auto& cell, Role role) {
            return cell.load() == at(count + group + role);
        };
        const auto is_clear = [](const auto& cell) { return cell.load() == nullptr; };
        Toy& fields = *at(group);
        report_.expect(
            holds(cell_of(fields.weak[0]), live) && holds(cell_of(fields.phantom[0]), live),
            "a slot does not follow its live referent");
        report_.expect(is_clear(cell_of(fields.weak[1])) && is_clear(cell_of(fields.phantom[1])),
                       "a slot still refers to a dead object");
        report_.expect(is_clear(cell_of(fields.weak[2])),
                       "a weak slot was not cleared before its referent was revived");
        report_.expect(holds(cell_of(fields.phantom[2]), finalizable),
                       "a phantom slot does not follow a revived object");
        report_.expect(holds(key_of(fields.ephemerons[0]), live) &&
                           holds(value_of(fields.ephemerons[0]), value_of_live),
                       "an ephemeron with a live key has lost its key or value");
        report_.expect(is_clear(key_of(fields.ephemerons[1])) &&
                           is_clear(value_of(fields.ephemerons[1])) &&
                           !at(group + value_of_dead)->is_alive,
                       "an ephemeron with a dead key has kept its key or value");
    }

    void check_queues() {
        const auto takes_one_in_each_group = [this](Role role) {
            std::set<void*> expected;
            for (std::size_t group = 0; group < count; group += roles)
                expected.insert(at(count + group + role));
            while (const std::optional<void*> object = processor_.next_finalizable()) {
                if (expected.erase(*object) == 0) return false;
            }
            return expected.empty();
        };
        report_.expect(takes_one_in_each_group(finalizable),
                       "next_finalizable does not give each dead object once, at its new address");
        std::size_t notices = 0;
        while (processor_.next_cleared()) ++notices;
        report_.expect(notices == 2 * count / roles,
                       "next_cleared does not give a holder once for each clearing");
        processor_.queue_all_finalizers();
        report_.expect(takes_one_in_each_group(live),
                       "a live object has not stayed registered, at its new address");
    }

    std::vector<Toy> toys_ = std::vector<Toy>(2 * count);
    Processor processor_;
    std::mutex mutex_;
    std::vector<void*> grey_;
    testing::Report report_;
};

}  // namespace detail::kit

namespace testing {

template <class Processor, class Os = SystemOs>
requires RefProcessorPart<Processor, Encoding, Os> Report check_ref_processor(const Os& os = {}) {
    return detail::kit::ToyCollector<Processor, Os>(os).run();
}

}  // namespace testing

}  // namespace tricolor
