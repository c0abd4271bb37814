// What a heap snapshot holds, and how writing one fails.
#pragma once

#include <fstream>
#include <set>

#include "fixture.hpp"

namespace test {

/// A snapshot, read by the layout that it declares.
struct ReadSnapshot {
    using Edges = std::multiset<std::string>;

    explicit ReadSnapshot(Fixture& f) {
        std::ostringstream out;
        out << std::hex;  // must make no difference
        tc::write_heap_snapshot(f.mutator, out);
        const Json file = Json::parse(out.str());
        const Json& meta = file["snapshot"]["meta"];
        const std::vector<std::size_t> nodes = file["nodes"];
        const std::vector<std::size_t> links = file["edges"];
        const std::vector<std::string> strings = file["strings"];
        const std::size_t width = meta["node_fields"].size();
        REQUIRE(file["snapshot"]["node_count"] == nodes.size() / width);
        REQUIRE(file["snapshot"]["edge_count"] == links.size() / 3);
        std::size_t link = 0;
        for (std::size_t node = 0; node < nodes.size(); node += width) {
            const std::string& name = strings.at(nodes[node + 1]);
            ids[name] = std::to_string(nodes[node + 2]);
            if (meta["node_types"][0][nodes[node]] == "object") bytes[name] += nodes[node + 3];
            for (std::size_t i = 0; i < nodes[node + 4]; ++i, link += 3) {
                const std::string type = meta["edge_types"][0][links.at(link)];
                const std::size_t label = links.at(link + 1);
                std::ostringstream edge;
                edge << type << " "
                     << (type == "element" ? std::to_string(label) : strings.at(label)) << ": "
                     << strings.at(nodes.at(links.at(link + 2) + 1));
                edges[name].insert(edge.str());
            }
        }
        REQUIRE(link == links.size());
    }

    // Each by the name of a node.
    std::map<std::string, std::size_t> bytes;
    std::map<std::string, std::string> ids;
    std::map<std::string, Edges> edges;
};

TEST_CASE("a snapshot has the live objects, under their roots") {
    Fixture f;
    CHECK(ReadSnapshot(f).bytes.empty());
    const Heap::Root root(f.mutator, f.make("Top"));
    f.child(f.child(root.get(), "Item"), "Item");
    f.child(root.get(), awkward_name, 1);
    f.make("Garbage");
    const Heap::GlobalRoot global(f.mutator, root.get());
    const Heap::Pin pin(f.mutator, f.make("Pinned"));
    f.mutator.register_finalizer(f.make("Queued"));
    f.mutator.queue_all_finalizers();

    ReadSnapshot read(f);
    using Edges = ReadSnapshot::Edges;
    CHECK(read.bytes == std::map<std::string, std::size_t>{{"Top", sizeof(Holder)},
                                                           {"Item", 2 * sizeof(Holder)},
                                                           {awkward_name_as_text, sizeof(Holder)},
                                                           {"Pinned", sizeof(Holder)},
                                                           {"Queued", sizeof(Holder)}});
    CHECK(read.edges["Top"] ==
          Edges{"element 16: Item", std::string("element 24: ") + awkward_name_as_text});
    CHECK(read.edges["(scoped roots of thread " + std::to_string(tc::SystemOs::thread_id()) +
                     " main)"] == Edges{"element 0: Top"});
    CHECK(read.edges["(global roots)"] == Edges{"element 0: Top"});
    CHECK(read.edges["(pins)"] == Edges{"element 0: Pinned"});
    CHECK(read.edges["(queued finalizables)"] == Edges{"element 0: Queued"});
    f.mutator.collect();
    CHECK(f.heap.stats().live_bytes == 6 * sizeof(Holder));
}

TEST_CASE("a snapshot tells weak edges, soft ones and ephemerons apart") {
    Fixture f;
    const Heap::Root top(f.mutator, f.make("Top"));
    const Heap::Root key(f.mutator, f.make("Key"));
    const Value soft = f.make("Soft");
    const Value value = f.make("Value");
    const Value dead = f.make("Dead");
    const Value dead_value = f.make("DeadValue");
    f.mutator.store(at(top.get()).soft, soft);
    f.mutator.store(at(top.get()).weak, key.get());
    f.mutator.store(at(top.get()).notifying, dead);
    f.mutator.store(at(top.get()).phantom, soft);
    f.mutator.store(at(top.get()).ephemeron, key.get(), value);
    f.mutator.store(at(soft).ephemeron, dead, dead_value);
    f.mutator.store(at(value).ephemeron, dead, top.get());

    ReadSnapshot read(f);
    using Edges = ReadSnapshot::Edges;
    const std::string pair = "internal 1 / part of key (ephemeron +72 @" + read.ids["Key"] +
                             ") -> value (object @" + read.ids["Value"] +
                             ") pair in WeakMap (table @" + read.ids["Top"] + "): Value";
    CHECK(read.bytes.size() == 4);
    CHECK(read.edges["Top"] == Edges{"internal soft +32: Soft", "weak weak +48: Key",
                                     "weak phantom +64: Soft", "weak ephemeron key +72: Key",
                                     pair});
    CHECK(read.edges["Key"] == Edges{pair});
    CHECK(read.edges["Soft"].empty());
    CHECK(read.edges["Value"].empty());
}

TEST_CASE("a failing stream gives an error, and leaves the mutator running") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    FullDisk disk;
    std::ostream out(&disk);
    std::string message;
    try {
        tc::write_heap_snapshot(f.mutator, out);
    } catch (const std::ios_base::failure& failure) {
        message = failure.what();
    }
    CHECK_CONTAINS(message, "the heap snapshot could not be written");
    out.clear();
    out.exceptions(std::ios::badbit);
    CHECK_THROWS_AS(tc::write_heap_snapshot(f.mutator, out), std::ios_base::failure);
    f.mutator.collect();
    CHECK(f.heap.stats().live_bytes == sizeof(Holder));
}

TEST_CASE("memory refused at any point of a walk gives OutOfMemory, and loses nothing") {
    Fixture f;
    Value top = f.make("Top");
    const Heap::RootSource source(f.mutator, [&](auto& visit) { visit(top); });
    const Value key = f.child(top, "Key");
    const Value goal = f.make("Goal");
    f.mutator.store(at(top).ephemeron, key, goal);
    f.mutator.store(at(top).soft, goal);
    const Heap::WeakRoot first_block(f.mutator, top);
    std::ostringstream out;
    std::function<void()> walk;
    SUBCASE("snapshot") {
        walk = [&] { tc::write_heap_snapshot(f.mutator, out); };
    }
    SUBCASE("why_alive") {
        walk = [&] { CHECK(tc::why_alive(f.mutator, goal).value().steps.size() == 3); };
    }

    const long records = f.os.records;
    long granted = 0;
    for (;; ++granted) {
        f.os.records_left = granted;
        try {
            walk();
            break;
        } catch (const tc::OutOfMemory& error) {
            CHECK(error.cause() == tc::OutOfMemory::Cause::os_refused);
            CHECK(out.str().empty());
            CHECK(f.os.records == records);
        }
    }
    CHECK(granted > 10);
    f.os.records_left = OsControl::unlimited;
    f.mutator.collect();
    CHECK(f.heap.stats().live_bytes == 3 * sizeof(Holder));
}

TEST_CASE("an exception from type_name comes out after the pause") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    f.names.clear();
    std::ostringstream out;
    CHECK_THROWS_AS(tc::write_heap_snapshot(f.mutator, out), std::out_of_range);
    CHECK(f.heap.stats().pauses.count() == 1);
}

// devtools.py runs this one, and knows the graph.
TEST_CASE("the sample for DevTools" * doctest::skip()) {
    Fixture f;
    const Heap::GlobalRoot global(f.mutator, f.make("Registry"));
    const Value registry = global.get(f.mutator);
    const Value session = f.child(registry, "Session", 1);
    const Value leak = f.child(session, "Leak");
    f.mutator.store(at(registry).weak, leak);
    const Value value = f.make("Attachment");
    f.mutator.store(at(registry).ephemeron, leak, value);
    const Heap::Root root(f.mutator, f.make(awkward_name));
    Value last = root.get();
    for (int i = 0; i < 1000; ++i) last = f.child(last, "Item");
    f.make("Garbage");
    f.mutator.collect();
    std::ofstream out("sample.heapsnapshot");
    CHECK_NOTHROW(tc::write_heap_snapshot(f.mutator, out));
}

}  // namespace test
