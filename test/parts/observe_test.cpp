// The pause histogram, phase times and the choice of log topics.
#include <tricolor/observe/statistics_observer.hpp>

#include "../support/harness.hpp"

namespace {

namespace tc = tricolor;
using namespace std::chrono_literals;
using tc::detail::Log;
using tc::detail::Topic;

TEST_CASE("percentiles are never too short, and at most an eighth too long") {
    tc::PauseHistogram pauses;
    CHECK(pauses.percentile(99) == 0ns);
    for (int i = 1; i <= 1000; ++i) pauses.add(i * 1us);
    for (const int percent : {1, 50, 90, 99}) {
        CHECK(pauses.percentile(percent) >= percent * 10us);
        CHECK(pauses.percentile(percent) <= percent * 11'250ns);
    }
    CHECK(pauses.percentile(100) == 1ms);
    CHECK(pauses.count() == 1000);
    CHECK(pauses.total() == 500'500us);
    pauses.add(0ns);
    pauses.add(100 * 24h);
    CHECK(pauses.percentile(0) == 0ns);
    CHECK(pauses.percentile(100) == 100 * 24h);
}

TEST_CASE("phase times summarise the workers that took part") {
    tc::PhaseTimes times(4);
    times.add(tc::WorkEvent{tc::Phase::marking, tc::Activity::tracing, 1, 0ms, 2ms, 10});
    times.add(tc::WorkEvent{tc::Phase::marking, tc::Activity::tracing, 1, 5ms, 9ms, 20});
    times.add(tc::WorkEvent{tc::Phase::marking, tc::Activity::tracing, 3, 0ms, 2ms, 5});
    times.add(tc::WorkEvent{tc::Phase::closing, tc::Activity::tracing, 0, 0ms, 1ms, 1});
    const auto summary = times.summary(tc::Phase::marking, tc::Activity::tracing);
    CHECK(summary.workers == 2);
    CHECK(summary.min == 2ms);
    CHECK(summary.average == 4ms);
    CHECK(summary.max == 6ms);
    CHECK(summary.sum == 8ms);
    CHECK(summary.items == 35);
}

TEST_CASE("log topics come from the options and the environment") {
    std::string lines;
    tc::LogOptions options{.topics = " Phases,, refs\r\n",
                           .sink = [&](std::string_view line) { lines += line; }};
    test::set_variable("TRICOLOR_LOG", "queues,gcc");

    const Log both(options);
    CHECK(both.shows(Topic::gc));
    CHECK(both.shows(Topic::phases));
    CHECK(both.shows(Topic::refs));
    CHECK(both.shows(Topic::queues));
    CHECK(lines ==
          "unknown log topic \"gcc\"; the known ones are gc phases refs queues remset all json (in "
          "TRICOLOR_LOG)");

    options.ignore_environment = true;
    CHECK_FALSE(Log(options).shows(Topic::queues));
    options.topics = "";
    CHECK_FALSE(Log(options).shows(Topic::gc));
    options.topics = "%s";
    CHECK_THROWS_WITH_AS(
        Log{options},
        "unknown log topic \"%s\"; the known ones are gc phases refs queues remset all json",
        std::invalid_argument);
    test::set_variable("TRICOLOR_LOG", "");
}

}  // namespace
