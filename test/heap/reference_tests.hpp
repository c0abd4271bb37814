// Soft, weak and phantom slots, ephemerons and finalizers.
#pragma once

#include "fixture.hpp"

namespace test {

inline Rig with_soft_policy(tc::SoftPolicy policy) {
    tc::HeapOptions options = with_workers(mib, 2, 1);
    options.soft_policy = policy;
    return Rig(options);
}

TEST_CASE_FIXTURE(Rig, "weak things are cleared when their referent dies, and not before") {
    const Root object(m, m.new_holder(7));
    Root referent(m, m.node(2));
    const Heap::WeakRoot weak(m, referent.get());
    m.store(holder(object).weak, referent.get());
    m.store(holder(object).notifying, referent.get());
    m.store(holder(object).phantom, referent.get());
    const auto all_refer_to = [&](Value value) {
        return weak.get(m) == value && m.load(holder(object).weak) == value &&
               m.refers_to(holder(object).notifying, value) &&
               m.refers_to(holder(object).phantom, value);
    };
    m.churn(10 * mib);
    m.collect();
    CHECK(all_refer_to(referent.get()));
    CHECK_FALSE(m.next_cleared());

    referent.set(null);
    m.collect();
    CHECK(all_refer_to(null));
    m.collect();
    CHECK(m.next_cleared() == as(object));
    CHECK_FALSE(m.next_cleared());
    CHECK(heap.stats().references[tc::ReferenceKind::weak].cleared == 2);
    CHECK(heap.stats().references[tc::ReferenceKind::weak].enqueued == 1);
}

TEST_CASE("a weak read at any moment gives zero for good, or an object that stays whole") {
    using Read = Value (*)(Thread&, Holder&, Heap::WeakRoot&);
    const std::array<Read, 4> reads{
        [](Thread& m, Holder& h, Heap::WeakRoot& /*root*/) { return m.load(h.weak); },
        [](Thread& m, Holder& h, Heap::WeakRoot& /*root*/) { return m.key(h.ephemeron); },
        [](Thread& m, Holder& h, Heap::WeakRoot& /*root*/) { return m.value(h.ephemeron); },
        [](Thread& m, Holder& /*h*/, Heap::WeakRoot& root) { return root.get(m); }};
    for (const Read read : reads) {
        at_every_moment([&](Stepped& rig, const auto& wait) {
            Thread& m = rig.m;
            const Root object(m, m.new_holder());
            const Value list = m.list(10);
            Heap::WeakRoot root(m, list);
            m.store(holder(object).weak, list);
            m.store(holder(object).ephemeron, list, list);
            m.register_finalizer(list);
            m.let_die_old(list);

            wait();
            const bool marking = rig.heap.phase() == tc::Phase::marking;
            CHECK(m.refers_to(holder(object).weak, null) == !marking);
            const Root got(m, read(m, holder(object), root));
            CHECK(m.is_list(got.get(), marking ? 10 : 0));
            m.finish_cycle();
            for (const Read other : reads) CHECK(other(m, holder(object), root) == got.get());
            CHECK(m.next_finalizable().has_value() == !marking);
        });
    }
}

TEST_CASE("a store into a weak slot or an ephemeron at any moment is not cleared") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        const Root object(m, m.new_holder());
        const Root value(m, m.node(2));
        const Value dying = m.node(3);
        m.store(holder(object).notifying, dying);
        m.store(holder(object).ephemeron, dying, value.get());
        m.let_die_old(dying);

        wait();
        CHECK_FALSE(m.refers_to(holder(object).ephemeron, value.get()));
        m.store(holder(object).notifying, value.get());
        m.store(holder(object).ephemeron, object.get(), value.get());
        m.finish_cycle();
        CHECK(m.load(holder(object).notifying) == value.get());
        CHECK(m.key(holder(object).ephemeron) == object.get());
        CHECK(m.value(holder(object).ephemeron) == value.get());
    });
}

TEST_CASE("threads that keep loading weak slots get zero or a whole subgraph") {
    Rig rig(with_workers(4 * mib, 2, 2));
    constexpr std::size_t slots = 600;
    const Heap::GlobalRoot cache(rig.m, rig.m.array<WeakSlot>(slots, Kind::weak_slots));
    rig.on_mutators(3, [&](Thread& m, unsigned index) {
        bool intact = true;
        for (std::size_t round = index * 200UL; rig.heap.stats().collections < 25; round += 7) {
            // One half is left alone for a few cycles, or the loads would keep everything alive.
            const std::size_t place =
                round % (slots / 2) * 2 + rig.heap.stats().collections / 3 % 2;
            const Root found(m, m.load(items<WeakSlot>(cache.get(m))[place]));
            if (round % 64 == 0) m.start_collection();
            m.churn(400);
            intact &= found.get() == null || m.is_list(found.get(), 12);
            if (found.get() != null) continue;
            const Value list = m.list(12);
            if (round % 5 == 0) m.register_finalizer(list);
            m.store(items<WeakSlot>(cache.get(m))[place], list);
            intact &= m.is_list(m.next_finalizable().value_or(list), 12);
        }
        CHECK(intact);
    });
    CHECK(rig.heap.stats().references[tc::ReferenceKind::weak].cleared > 0);
}

TEST_CASE_FIXTURE(Rig, "an ephemeron's value does not keep its own key alive") {
    const Root object(m, m.new_holder());
    Root key(m, m.node(2));
    const Value value = m.node(3);
    m.store(left(value), key.get());
    m.store(holder(object).ephemeron, key.get(), value);
    m.collect();
    CHECK(id_of(m.value(holder(object).ephemeron)) == 3);
    key.set(null);
    CHECK(live_after_collect() == rounded(sizeof(Holder)));
    CHECK(m.key(holder(object).ephemeron) == null);
    CHECK(m.value(holder(object).ephemeron) == null);

    const Value kept = m.node(4);
    m.store(holder(object).ephemeron, Model::immediate(1), kept);
    m.collect();
    CHECK(id_of(m.value(holder(object).ephemeron)) == 4);
}

TEST_CASE_FIXTURE(Rig, "a finalizer fires once, can revive its object, and can be renewed") {
    const Root watcher(m, m.new_holder());
    const Root survivor(m, m.node(9));
    Root object(m, m.new_holder(5));
    const Value strong_child = m.list(30);
    m.store(left(object), strong_child);
    const Value weak_child = m.node(6);
    m.store(holder(object).weak, weak_child);
    m.store(holder(object).notifying, survivor.get());
    m.store(holder(watcher).weak, object.get());
    m.store(holder(watcher).phantom, object.get());
    m.register_finalizer(object.get());
    m.collect();
    CHECK_FALSE(m.next_finalizable());

    object.set(null);
    m.collect();
    m.churn(10 * mib);  // the queue keeps it
    object.set(m.next_finalizable().value());
    CHECK(id_of(object.get()) == 5);
    CHECK(m.is_list(m.load(left(object)), 30));
    CHECK(m.load(holder(object).weak) == null);
    CHECK(m.load(holder(object).notifying) == survivor.get());
    CHECK(m.load(holder(watcher).weak) == null);
    CHECK(m.refers_to(holder(watcher).phantom, object.get()));

    m.register_finalizer(object.get());
    object.set(null);
    m.collect();
    CHECK(id_of(m.next_finalizable().value()) == 5);
    m.collect();
    CHECK_FALSE(m.next_finalizable());
    CHECK(m.refers_to(holder(watcher).phantom, null));
}

TEST_CASE("what is taken from the queues at any moment survives") {
    at_every_moment([](Stepped& rig, const auto& wait) {
        Thread& m = rig.m;
        m.register_finalizer(m.list(20));
        {
            const Root object(m, m.new_holder(3));
            const Value dying = m.node(1);
            m.store(holder(object).notifying, dying);
            m.collect();
        }
        wait();
        const Root finalizable(m, m.next_finalizable().value());
        const Root notified(m, Model::reference(m.next_cleared().value()));
        m.finish_cycle();
        CHECK(m.is_list(finalizable.get(), 20));
        CHECK(id_of(notified.get()) == 3);
    });
}

TEST_CASE_FIXTURE(Rig, "at shutdown every remaining registration can be taken") {
    const Root all(m, m.nodes(600));
    for (Slot& slot : items(all)) m.register_finalizer(m.load(slot));
    m.fill(items(all).first(300), null);
    m.start_collection();
    m.queue_all_finalizers();
    std::uint64_t sum = 0;
    while (const auto object = m.next_finalizable()) sum += id_of(*object);
    CHECK(sum == 600 * 601 / 2);
}

TEST_CASE("soft slots follow their policy") {
    const auto survives = [](tc::SoftPolicy policy, tc::Duration idle, bool used_again) {
        Rig rig = with_soft_policy(policy);
        const Root object(rig.m, rig.m.new_holder());
        rig.m.collect();
        const Value cached = rig.m.node(2);
        rig.m.store(holder(object).soft, cached);
        rig.os.advance_clock(idle);
        rig.m.collect();
        if (used_again) (void)rig.m.load(holder(object).soft);
        rig.m.collect();
        return !rig.m.refers_to(holder(object).soft, null);
    };
    CHECK_FALSE(survives(tc::SoftPolicy::always_clear, 0s, true));
    CHECK(survives(tc::SoftPolicy::until_out_of_memory, 24h, false));
    CHECK(survives(tc::SoftPolicy::least_recently_used, 24h, true));
    CHECK_FALSE(survives(tc::SoftPolicy::least_recently_used, 24h, false));
}

TEST_CASE("an unused soft slot is kept the longer, the more memory is free") {
    for (const std::size_t max_mib : {2U, 64U}) {
        Stepped rig(max_mib * mib);
        const Root object(rig.m, rig.m.new_holder());
        const Value cached = rig.m.node(2);
        rig.m.store(holder(object).soft, cached);
        rig.os.advance_clock(10s);
        rig.m.collect();
        rig.m.collect();
        CHECK(rig.m.refers_to(holder(object).soft, null) == (max_mib == 2));
    }
}

TEST_CASE_FIXTURE(Rig,
                  "a soft slot that was stored before the first collection is not taken for old") {
    const Root object(m, m.new_holder());
    const Value cached = m.node(2);
    m.store(holder(object).soft, cached);
    m.collect();
    m.collect();
    CHECK(id_of(m.load(holder(object).soft)) == 2);
}

TEST_CASE("all soft slots are cleared before OutOfMemory") {
    Rig rig = with_soft_policy(tc::SoftPolicy::until_out_of_memory);
    const Root object(rig.m, rig.m.new_holder());
    const Value cached = rig.m.bytes(mib * 6 / 10);
    rig.m.store(holder(object).soft, cached);
    CHECK(items<char>(rig.m.bytes(mib * 6 / 10)).size() == mib * 6 / 10);
    CHECK(rig.m.load(holder(object).soft) == null);
    CHECK(rig.heap.stats().collections_by_cause[tc::CollectionCause::last_resort] == 1);
}

}  // namespace test
