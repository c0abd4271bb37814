// The paths that `why_alive` gives.
#pragma once

#include "fixture.hpp"

namespace test {

/// Such as "root A, slot B".
inline std::string route(Fixture& f, Value value) {
    const std::optional<tc::RetainingPath<Heap>> path = tc::why_alive(f.mutator, value);
    if (!path) return "nothing";
    std::string text;
    for (const auto& step : path->steps) {
        text.append(text.empty() ? "" : ", ").append(name_of(step.link)).append(" ");
        text += step.type_name;
    }
    return text;
}

TEST_CASE("why_alive gives the shortest path, as data and as text") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    const Value far = f.child(f.child(root.get(), "Long"), "Longer");
    const Value goal = f.child(f.child(root.get(), "Short", 1), awkward_name);
    f.mutator.store(at(far).strong[0], goal);
    f.mutator.store(at(goal).strong[0], root.get());

    const auto path = tc::why_alive(f.mutator, goal);
    REQUIRE(path);
    REQUIRE(path->steps.size() == 3);
    CHECK(path->thread_name == "main");
    CHECK(path->steps[1].offset == second_offset);
    CHECK(path->steps[2].type_name == awkward_name);
    std::ostringstream text;
    text << *path;
    CHECK(text.str() == "scoped roots of thread " + std::to_string(tc::SystemOs::thread_id()) +
                            " \"main\"\n"
                            "  root -> \"Top\", 88 bytes\n"
                            "  slot +24 -> \"Short\", 88 bytes\n"
                            "  slot +16 -> \"say \\\"hi\\\"\\\\\\n\\u0001\uFFFD<b>\", 88 bytes\n");
}

TEST_CASE("why_alive names each kind of root") {
    Fixture f;
    const auto root_of = [&](Value value) { return tc::why_alive(f.mutator, value).value().root; };
    Heap::GlobalRoot global(f.mutator, f.make("Global"));
    CHECK(root_of(global.get(f.mutator)) == tc::RootKind::global);
    const Heap::Pin pin(f.mutator, f.make("Pinned"));
    CHECK(root_of(pin.get()) == tc::RootKind::pin);
    Value stack = f.make("Stack");
    const Heap::RootSource source(f.mutator, [&](auto& visit) { visit(stack); });
    CHECK(root_of(stack) == tc::RootKind::source);
    Value code = f.make("Code");
    const Heap::StableRootSource stable(f.mutator, [&](auto& visit) { visit(code); });
    CHECK(root_of(code) == tc::RootKind::stable_source);

    const Value registered = f.make("Registered");
    f.mutator.register_finalizer(registered);
    CHECK(route(f, registered) == "nothing");
    f.mutator.queue_all_finalizers();
    CHECK(root_of(registered) == tc::RootKind::finalizable);

    const Value doomed = f.make("Doomed");
    f.mutator.store(at(global.get(f.mutator)).notifying, doomed);
    f.mutator.collect();
    const Value holder = global.get(f.mutator);
    global = {};
    const auto path = tc::why_alive(f.mutator, holder);
    CHECK(path.value().root == tc::RootKind::cleared);
    CHECK(path.value().steps.back().object.get(f.mutator) == holder);
}

TEST_CASE("why_alive gives nothing for what is not kept alive") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    const Value weak = f.make("Weak");
    f.mutator.store(at(root.get()).weak, weak);
    f.mutator.store(at(root.get()).phantom, weak);
    const Heap::WeakRoot handle(f.mutator, weak);
    CHECK(route(f, weak) == "nothing");
    CHECK(route(f, 0) == "nothing");
    CHECK(route(f, NamedModel::immediate(7)) == "nothing");
    Holder outside{};
    f.mutator.store(at(root.get()).strong[0], NamedModel::reference(&outside));
    CHECK(route(f, NamedModel::reference(&outside)) == "nothing");
}

TEST_CASE("why_alive takes soft slots last, and then by the shortest way") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    const Value near = f.child(root.get(), "Near");
    const Value strong = f.child(near, "Strong");
    f.mutator.store(at(root.get()).soft, strong);
    CHECK(route(f, strong) == "root Top, slot Near, slot Strong");

    const Value cached = f.make("Cached");
    f.mutator.store(at(root.get()).soft, cached);
    const Value goal = f.child(cached, "Goal");
    f.mutator.store(at(strong).soft, goal);
    CHECK(route(f, goal) == "root Top, soft slot Cached, slot Goal");

    const Value deep = f.child(f.child(goal, "Deep"), "Deeper");
    f.mutator.store(at(near).soft, deep);
    CHECK(route(f, deep) == "root Top, slot Near, soft slot Deeper");
}

TEST_CASE("why_alive reaches an ephemeron's value only if key and holder live") {
    Fixture f;
    const Heap::Root root(f.mutator, f.make("Top"));
    const Value table = f.child(root.get(), "Table");
    const Value key = f.make("Key");
    const Value value = f.make("Value");
    f.mutator.store(at(value).strong[0], key);
    f.mutator.store(at(table).ephemeron, key, value);
    CHECK(route(f, value) == "nothing");
    CHECK(route(f, key) == "nothing");

    f.mutator.store(at(f.child(root.get(), "Owner", 1)).strong[0], key);
    CHECK(route(f, value) == "root Top, slot Owner, slot Key, key of ephemeron Value");
    const Heap::Root key_root(f.mutator, key);
    CHECK(route(f, value) == "root Top, slot Table, ephemeron Value");
    CHECK(tc::why_alive(f.mutator, value).value().steps.back().offset == ephemeron_offset);

    f.mutator.store(at(table).ephemeron, NamedModel::immediate(1), value);
    CHECK(route(f, value) == "root Top, slot Table, ephemeron Value");
    f.mutator.store(at(table).ephemeron, key, value);
    f.mutator.store(at(root.get()).strong[0], 0);
    CHECK(route(f, value) == "nothing");
}

TEST_CASE("why_alive follows visit.immovable") {
    Fixture f;
    f.names.resize(sizeof(NamedModel::Instance), "Instance");  // a shape's id is a size
    Heap::Root shape(f.mutator, f.make("Shape", {.immovable = true}));
    auto* instance =
        f.mutator.allocate<NamedModel::Instance>(static_cast<std::uint64_t>(Kind::instance));
    instance->shape = &at(shape.get());
    const Heap::Root root(f.mutator, NamedModel::reference(instance));
    const Value unrooted = shape.get();
    shape.set(0);
    CHECK(route(f, unrooted) == "root Instance, immovable Shape");
}

TEST_CASE("a path follows its objects as they move, and does not keep them") {
    Fixture f({.max_bytes = 4 << 20, .pause_workers = 1, .concurrent_workers = 0, .stress = 1});
    Heap::Root root(f.mutator, f.make("Top"));
    const Value before = f.make("Goal");
    f.mutator.store(at(root.get()).strong[0], before);
    const auto path = tc::why_alive(f.mutator, before).value();
    f.mutator.poll();
    const Value after = f.mutator.load(at(root.get()).strong[0]);
    CHECK(after != before);
    CHECK(path.steps[0].object.get(f.mutator) == root.get());
    CHECK(path.steps[1].object.get(f.mutator) == after);
    root.set(0);
    CHECK(route(f, after) == "nothing");
    f.mutator.collect();
    CHECK(path.steps[1].object.get(f.mutator) == 0);
}

TEST_CASE("why_alive is right while another thread moves the objects and starts cycles") {
    Fixture f({.max_bytes = 4 << 20, .pause_workers = 2, .concurrent_workers = 1, .stress = 1});
    const Heap::Root root(f.mutator, f.make("Top"));
    const Value made = f.make("Goal");
    f.mutator.store(at(root.get()).strong[0], made);
    std::atomic<int> rounds = 0;
    std::atomic<bool> done = false;
    std::thread mover([&] {
        Heap::Mutator other(f.heap);
        while (!done) ++rounds % 16 == 0 ? (void)other.start_collection() : other.poll();
    });
    const auto goal = [&] { return f.mutator.load(at(root.get()).strong[0]); };
    for (int asked = 0; asked < 100 || rounds < 100; ++asked) {
        const auto path = tc::why_alive(f.mutator, goal());
        CHECK((path && path->steps.size() == 2 &&
               path->steps[0].object.get(f.mutator) == root.get() &&
               path->steps[1].object.get(f.mutator) == goal()));
    }
    done = true;
    const Heap::Blocked blocked(f.mutator);
    mover.join();
}

}  // namespace test
