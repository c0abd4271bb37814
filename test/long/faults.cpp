// Every request to the system that a short run makes is refused in turn.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>

#include "../heap/fixture.hpp"

namespace {

// `operator new` counts among the OS layer's records while this is set.
std::atomic<test::OsControl*> watching = nullptr;
std::atomic<long> blocks = 0;

void* obtain(std::size_t bytes, std::size_t alignment) {
    test::OsControl* os = watching;
    if (os != nullptr && !os->grant(os->records_left)) throw std::bad_alloc();
    ++blocks;
    return std::aligned_alloc(alignment, tricolor::detail::align_up(bytes + 1, alignment));
}

void give_up(void* block) {
    if (block != nullptr) --blocks;
    std::free(block);
}

}  // namespace

void* operator new(std::size_t bytes) {
    return obtain(bytes, alignof(std::max_align_t));
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return obtain(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept {
    give_up(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept {
    give_up(block);
}
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
    give_up(block);
}
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
    give_up(block);
}

namespace test {
namespace {

bool succeeds(auto action) {
    try {
        return action(), true;
    } catch (const std::bad_alloc&) {
        return false;
    }
}

/// Uses a little of everything. Each step either works or throws, and is tried again once the
/// system grants all.
class Program {
public:
    explicit Program(Heap& heap) : m_(heap) {}

    void run() {
        const auto all = steps();
        for (; next_ != all.size(); ++next_) all.at(next_)(*this);
    }

    [[nodiscard]] bool is_intact() {
        m_.collect();
        m_.churn(200'000);
        const Value object = global_.get(m_);
        const std::optional<Value> finalized = m_.next_finalizable();
        return m_.are_nodes(wide_.get()) && m_.is_list(object, 5) &&
               m_.identity_hash(object) == hash_ && weak_.get(m_) == object &&
               m_.load(holder(holder_).weak) == object &&
               id_of(m_.value(holder(holder_).ephemeron)) == 7 &&
               m_.load(holder(holder_).notifying) == null && m_.next_cleared() == as(holder_) &&
               finalized && id_of(*finalized) == 8 && id_of(pin_.get()) == 9 &&
               m_.is_list(constant_, 3) &&
               table_->find(m_, 1, [](Value /*any*/) { return true; }) == object;
    }

private:
    static void cycle(Program& p) {
        p.m_.start_collection();
        p.m_.copy(items(p.wide_), items(p.wide_));
        p.m_.churn(600'000);
        p.m_.finish_cycle();
    }

    using Step = void (*)(Program&);
    static std::array<Step, 14> steps() {
        return {
            [](Program& p) { p.wide_.set(p.m_.nodes(3000)); },
            [](Program& p) { p.global_.set(p.m_, p.m_.list(5)); },
            [](Program& p) { p.weak_.set(p.m_, p.global_.get(p.m_)); },
            [](Program& p) { p.hash_ = p.m_.identity_hash(p.global_.get(p.m_)); },
            [](Program& p) {
                p.holder_.set(p.m_.new_holder());
                const Value value = p.m_.node(7);
                p.m_.store(holder(p.holder_).ephemeron, p.global_.get(p.m_), value);
                p.m_.store(holder(p.holder_).weak, p.global_.get(p.m_));
            },
            [](Program& p) {
                const Value dead = p.m_.node(8);
                p.m_.register_finalizer(dead);
                p.m_.store(holder(p.holder_).notifying, dead);
            },
            [](Program& p) { p.pin_ = Heap::Pin(p.m_, p.m_.node(9)); },
            [](Program& p) { p.stable_.emplace(p.m_, [&p](auto& visit) { visit(p.constant_); }); },
            [](Program& p) {
                const Value made = p.m_.list(3);
                p.stable_->will_change(p.m_);
                p.constant_ = made;
            },
            [](Program& p) {
                (void)p.table_.emplace(p.m_).intern(
                    p.m_, 1, [](Value /*any*/) { return true; },
                    [&] { return p.global_.get(p.m_); });
            },
            cycle,
            [](Program& p) { p.m_.bytes(3 * mib); },
            cycle,
            [](Program& p) { p.m_.collect(); }};
    }

    Thread m_;
    std::size_t next_ = 0;
    Root wide_{m_, null};
    Root holder_{m_, null};
    Heap::GlobalRoot global_;
    Heap::WeakRoot weak_;
    Heap::Pin pin_;
    std::uint64_t hash_ = 0;
    Value constant_{};
    std::optional<Heap::StableRootSource> stable_;
    std::optional<tc::WeakTable<Heap>> table_;
};

/// Returns whether anything was refused.
bool run_refusing(std::atomic<long> OsControl::*left, long granted, bool only_once,
                  unsigned workers) {
    OsControl os{.refuses_once = only_once};
    const long blocks_before = blocks;
    bool intact = false;
    {
        tc::HeapOptions options = with_workers(6 * mib, workers, workers - 1);
        options.log = {.topics = "all", .sink = [](std::string_view /*line*/) {}};
        std::unique_ptr<Heap> heap;
        std::optional<Program> program;
        const auto go_on = [&] {
            if (!heap) heap = std::make_unique<Heap>(options, Model{}, TestOs(os));
            if (!program) program.emplace(*heap);
            program->run();
        };
        os.*left = granted;
        watching = &os;
        const bool finished = succeeds(go_on);
        os.*left = OsControl::unlimited;
        intact = (finished || (os.refusals > 0 && succeeds(go_on))) && program->is_intact();
    }
    watching = nullptr;
    const long leaked = blocks - blocks_before + os.outstanding();
    INFO("granted ", granted, ", only once ", only_once, ", workers ", workers);
    CHECK(intact);
    CHECK(leaked == 0);
    return os.refusals > 0;
}

TEST_CASE("any mapping, commit, malloc or thread may be refused") {
    long total = 0;
    for (const auto left : {&OsControl::reserves_left, &OsControl::commits_left,
                            &OsControl::records_left, &OsControl::threads_left}) {
        const long before = total;
        // Threads start on demand, so a heap with several workers is sure to ask for only one.
        for (const unsigned workers : {1U, 2U, 3U}) {
            for (const bool only_once : {true, false}) {
                for (long granted = 0; run_refusing(left, granted, only_once, workers); ++granted)
                    ++total;
            }
        }
        CHECK(total - before >= 4);
    }
    std::printf("tally: %ld refusals\n", total);
}

TEST_CASE("a callback that runs on the caller's behalf may throw, and the heap goes on") {
    struct Thrown {};
    tc::HeapOptions options = with_workers(4 * mib, 2, 1);
    options.soft_limit_bytes = mib;
    options.on_soft_limit = [](const tc::OutOfMemory& /*error*/) -> std::size_t { throw Thrown(); };
    options.on_out_of_memory = [](const tc::OutOfMemory& /*error*/) { throw Thrown(); };
    Rig rig(options);
    const Root kept(rig.m, rig.m.list(10));
    tc::WeakTable<Heap> table(rig.m);
    const auto refuse = [](auto... /*any*/) -> std::uint64_t { throw Thrown(); };
    const auto make = [&] { return kept.get(); };
    CHECK_THROWS_AS(rig.m.bytes(2 * mib), Thrown);
    CHECK_THROWS_AS(rig.m.bytes(5 * mib), Thrown);
    CHECK_THROWS_AS(rig.m.update_header(as(kept), refuse), Thrown);
    CHECK(table.intern(rig.m, 1, refuse, make) == kept.get());
    CHECK_THROWS_AS((void)table.intern(rig.m, 1, refuse, make), Thrown);
    CHECK(rig.live_after_collect() == 10 * node_bytes);
    CHECK(table.count(rig.m) == 1);
}

TEST_CASE("a callback that throws inside a collection ends the program") {
    const auto ending = [](void (*program)(Rig&), tc::LogOptions log = {}) {
        return abort_message([&] {
            tc::HeapOptions options = with_workers(mib, 1, 0);
            options.log = log;
            Rig rig(options);
            try {
                program(rig);
            } catch (const std::exception&) {
                std::_Exit(0);
            }
        });
    };
    const auto refuse = [](auto&&... /*any*/) { throw std::runtime_error("from the callback"); };
    CHECK_CONTAINS(ending([](Rig& rig) { rig.m.collect(); }, {"gc", refuse}), "from the callback");
    CHECK_CONTAINS(ending([](Rig& rig) {
                       const Heap::RootSource source(rig.m, decltype(refuse)());
                       rig.m.collect();
                   }),
                   "from the callback");
    CHECK_CONTAINS(ending([](Rig& rig) {
                       const Root kept(rig.m, rig.m.list(100));
                       rig.m.start_collection();
                       Value last = kept.get();
                       while (id_of(last) != 1) last = rig.m.load(left(last));
                       rig.m.update_header(as(last), [](std::uint64_t /*old*/) {
                           return static_cast<std::uint64_t>(throwing_kind);
                       });
                       if (concurrent)
                           rig.m.finish_cycle();
                       else
                           rig.m.collect();
                   }),
                   "from the model");
}

}  // namespace
}  // namespace test
