// The log as JSON, read by a real parser.
#pragma once

#include <set>

#include "fixture.hpp"

namespace test {

TEST_CASE("with the json topic each line is an object, and carries its collection's number") {
    std::vector<Json> lines;
    const auto parse = [&](std::string_view line) { lines.push_back(Json::parse(line)); };
    Fixture f({.max_bytes = 16 << 20,
               .pause_workers = 2,
               .concurrent_workers = 0,
               .log = {"all, JSON", parse, /*ignore_environment=*/true}});
    const Heap::Root kept(f.mutator, NamedModel::reference(f.mutator.allocate<Holder>(
                                         static_cast<std::uint64_t>(Kind::holder))));
    f.mutator.collect_young();
    f.mutator.collect();

    std::uint64_t collection = 0;
    std::set<std::string> types;
    std::vector<Json> summaries;
    for (const Json& line : lines) {
        types.insert(line.at("type").get<std::string>());
        if (line.at("type") == "collection") ++collection, summaries.push_back(line);
        CHECK(line.at("collection") == collection);
    }
    CHECK(types == std::set<std::string>{"collection", "phase", "work", "references", "queue",
                                         "remembered_sets", "cards"});
    REQUIRE(summaries.size() == 2);
    CHECK(summaries[0].at("kind") == "young");
    CHECK(summaries[0].at("copied_bytes") == sizeof(Holder));
    CHECK(summaries[1].at("cause") == "requested");
    CHECK(summaries[1].at("live_bytes") == sizeof(Holder));
    CHECK(summaries[1].at("begin_ns") >= summaries[0].at("end_ns"));
}

TEST_CASE("a thread's name, and a wrong topic, stay text in the JSON log") {
    std::vector<Json> lines;
    test::set_variable("TRICOLOR_LOG", "g\"c,json");
    const tc::LogOptions options{
        "", [&](std::string_view line) { lines.push_back(Json::parse(line)); }};
    tc::StatisticsObserver observer({1, {}, options});
    test::set_variable("TRICOLOR_LOG", "");
    const std::string long_name(5000, '\1');
    for (const std::string_view name : {awkward_name, "\u00e9\U0001F600", long_name.c_str()}) {
        observer.on(tc::StuckThreadEvent{{name, 7}, std::chrono::seconds(1), true, 3});
    }
    REQUIRE(lines.size() == 4);
    CHECK_CONTAINS(lines[0].at("message").get<std::string>(), "unknown log topic \"g\"c\"");
    CHECK(lines[1].at("thread") == awkward_name_as_text);
    CHECK(lines[1].at("collection") == 3);
    CHECK(lines[2].at("thread") == "\u00e9\U0001F600");
    CHECK(lines[3].at("waited_ns") == 1'000'000'000);
}

}  // namespace test
