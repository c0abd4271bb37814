// The breadth-first walk, in a pause, that the snapshot and `why_alive` share.
#pragma once

#include <exception>
#include <unordered_map>

#include <tricolor/heap/mutator.hpp>
#include <tricolor/tools/heap_graph.hpp>

namespace tricolor::detail {

template <class Os>
class OsMemory : public std::pmr::memory_resource {
public:
    explicit OsMemory(const Os& os) : os_(os) {}

private:
    void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
        void* memory = os_.allocate(bytes);
        if (memory == nullptr) raise(OutOfMemory(bytes));
        return memory;
    }
    void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
        os_.deallocate(memory);
    }
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }

    Os os_;
};

/// Carries the first exception past callers that must not see one.
class DeferredError {
public:
    /// Does nothing once an action has failed.
    void attempt(FunctionRef<void()> action) noexcept {
        if (!error_) error_ = exception_of(action);
    }

    void rethrow() const {
        if (error_) std::rethrow_exception(error_);
    }

private:
    std::exception_ptr error_;
};

/// Finds what is alive, each object by a shortest path; one with a soft slot only if there is no
/// other. Each walk is used once.
template <class Config>
class HeapWalk : Stationary {
    using Encoding = typename Config::Encoding;
    using Value = typename Config::Value;
    using Index = HeapGraph::Index;
    using Link = HeapGraph::Link;
    using EdgeKind = HeapGraph::EdgeKind;

public:
    explicit HeapWalk(Mutator<Config>& mutator)
        : core_(Access::core(mutator).collector()),
          self_(Access::thread(mutator)),
          codec_(core_.world.memory.layout.heap()),
          memory_(core_.world.setup.os),
          graph_(core_.world.memory.layout.heap().begin, memory_) {}

    [[nodiscard]] HeapGraph& graph() { return graph_; }

    /// A safepoint. Runs `work` in a pause, and throws afterwards whatever that threw.
    void in_pause(FunctionRef<void()> work) {
        core_.check_safepoint(self_);
        core_.scheduler.between_cycles(self_, [&] {
            core_.world.mutators.pause(PauseKind::inspection, Phase::idle,
                                       [&] { error_.attempt(work); });
        });
        error_.rethrow();
    }

    /// In that pause: records every live object, and its edges.
    void find_all() { walk(); }

    /// In that pause: records objects until it meets this one. Returns its node, or `none`.
    Index find(Value value) {
        goal_ = link_to(value).object;
        if (goal_ == nullptr) return HeapGraph::none;
        walk();
        return graph_.find(goal_);
    }

    // For `Objects::trace`.

    void immovable(Address object) {
        follow({locate(object), 0, 0, scanning_, LinkKind::immovable}, EdgeKind::immovable);
    }

    /// Places are numbered, since they have no offset. An ephemeron among them keeps its value.
    void owned(Address owner) {
        std::size_t place = 0;
        const auto pass_on = [&](void* object, EdgeKind kind) {
            const Link link{locate(to_address(object)), 0, ++place, scanning_, LinkKind::slot};
            error_.attempt(
                [&] { kind == EdgeKind::slot ? follow(link, kind) : record(link, kind); });
            return object;
        };
        const auto strong = [&](void* object) { return pass_on(object, EdgeKind::slot); };
        const auto weak = [&](void* object, bool /*is_late*/) {
            return pass_on(object, EdgeKind::weak);
        };
        const auto is_alive = [](void* /*key*/) { return true; };
        PlacePass pass{strong, weak, is_alive};
        core_.objects->scan_places(owner, pass);
        error_.rethrow();
    }

    void field(Slot<Encoding>& slot) {
        follow(read(cell_of(slot), &slot, LinkKind::slot), EdgeKind::slot);
    }

    template <Strength S, OnClear C>
    void field(WeakSlot<Encoding, S, C>& slot) {
        const Link link = read(cell_of(slot), &slot, LinkKind::soft_slot);
        if (S != Strength::soft) {
            record(link, S == Strength::weak ? EdgeKind::weak : EdgeKind::phantom);
        } else if (follows_soft_) {
            follow(link, EdgeKind::soft);
        } else if (link.object != nullptr) {
            record(link, EdgeKind::soft);
            soft_links_.push_back(link);
        }
    }

    /// The value is reached from whichever of holder and key is scanned last.
    void field(Ephemeron<Encoding>& ephemeron) {
        const Link key = read(key_of(ephemeron), &ephemeron, LinkKind::ephemeron_key);
        const Link value = read(value_of(ephemeron), &ephemeron, LinkKind::ephemeron_holder);
        record(key, EdgeKind::key);
        if (value.object == nullptr) return;
        if (key.object == nullptr || key.object == scanned_object()) {
            return follow(value, EdgeKind::value);
        }
        if (records_edges()) {
            graph_.pairs.push_back({key.object, value.object, value.offset, scanning_});
        }
        if (graph_.find(key.object) < scanning_) return reach(value);
        waiting_.emplace(key.object, value);
    }

    void fields(auto array) {
        for (std::size_t i = 0; i < array.size(); ++i) field(array[i]);
    }

    bool reads_stacks = true;

private:
    /// Where an object of the heap is now. Every address from a root or field passes through here.
    [[nodiscard]] Address current(Address object) const {
        return core_.plan->current_address(object);
    }

    /// Every kind of root is listed here.
    void reach_roots() {
        auto& roots = core_.world.mutators.roots;
        // The callbacks of root sources are noexcept.
        RootTracer tracer;
        const auto reach_variable = [&](void* object) {
            error_.attempt([&] {
                reach_root(tracer.variable != nullptr
                               ? link_to(*static_cast<const Value*>(tracer.variable))
                               : Link{locate(to_address(object))});
            });
            return object;
        };
        const auto reach_value = [this](ValueBits value) {
            reach_root(link_to(from_bits<Value>(value)));
        };
        const auto reach_cell = [&](RootCell& cell) { reach_value(cell.load()); };
        const auto reach_address = [this](void* object) {
            reach_root({locate(to_address(object))});
        };
        const auto reach_ambiguous = [&](AddressRange words) {
            error_.attempt([&] {
                core_.world.memory.starts.for_each_object(
                    words, [](Address /*object*/) { return true; }, reach_address);
            });
        };
        tracer = {.locate = reach_variable, .ambiguous = reach_ambiguous};

        if (!reads_stacks) tracer.ambiguous = {};
        core_.world.mutators.for_each_stopped_thread([&](auto& thread) {
            thread.scoped.thaw_all();  // or the depths would show as stable sources
            begin_group(RootKind::scoped, thread.label());
            thread.trace(*core_.objects, tracer);
        });
        tracer.ambiguous = reach_ambiguous;
        if (!roots.orphans.empty()) begin_group(RootKind::scoped);
        roots.orphans.trace(*core_.objects, tracer);
        begin_group(RootKind::pin);
        roots.pins.for_each(reach_cell);
        begin_group(RootKind::global);
        roots.globals.for_each(reach_cell);
        begin_group(RootKind::source);
        roots.sources.scan_all(tracer);
        begin_group(RootKind::stable_source);
        roots.stable_sources.scan_all(tracer);
        begin_group(RootKind::finalizable);
        for_each_processor(
            [&](auto& queues) { queues.for_each_queued(reach_value, [](void* /*holder*/) {}); });
        begin_group(RootKind::cleared);
        for_each_processor([&](auto& queues) {
            queues.for_each_queued([](ValueBits /*value*/) {}, reach_address);
        });
        error_.rethrow();
    }

    void for_each_processor(auto visit) {
        visit(core_.world.marking.references);
        if (RefProcessorBase* young = core_.plan->young_references()) visit(*young);
    }

    void begin_group(RootKind kind, ThreadLabel thread = {}) {
        graph_.groups.push_back({kind, graph_.intern(thread.name), thread.id});
        roots_in_group_ = 0;
    }

    void reach_root(Link link) {
        if (link.object == nullptr) return;
        link.from = static_cast<Index>(graph_.groups.size() - 1);
        link.offset = roots_in_group_++;
        follow(link, EdgeKind::root);
    }

    /// The nodes are the queue.
    void walk() {
        reach_roots();
        while (has_unscanned() && !has_met_goal()) scan_next();
        follows_soft_ = true;
        // The soft slots join at their own depths, so that paths through them are shortest too.
        for (const Link& link : soft_links_) {
            while (has_unscanned() && !has_met_goal() &&
                   graph_.nodes[scanning_].depth < graph_.nodes[link.from].depth) {
                scan_next();
            }
            reach(link);
        }
        while (has_unscanned() && !has_met_goal()) scan_next();
    }

    [[nodiscard]] bool has_unscanned() const { return scanning_ < graph_.nodes.size(); }
    [[nodiscard]] bool records_edges() const { return goal_ == nullptr; }
    [[nodiscard]] bool has_met_goal() const {
        return goal_ != nullptr && graph_.find(goal_) != HeapGraph::none;
    }
    [[nodiscard]] Address scanned_object() const { return graph_.nodes[scanning_].link.object; }

    void scan_next() {
        Address object = scanned_object();
        Objects<typename Config::Model>(*core_.objects).trace(object, load_header(object), *this);
        for (auto [waiter, end] = waiting_.equal_range(object); waiter != end; ++waiter) {
            Link value = waiter->second;
            value.from = scanning_;
            value.kind = LinkKind::ephemeron_key;
            reach(value);
        }
        ++scanning_;
    }

    /// Null for what is not in the heap.
    [[nodiscard]] Address locate(Address object) const {
        return core_.world.memory.layout.contains(object) ? current(object) : nullptr;
    }

    [[nodiscard]] Link link_to(Value value) const {
        Address object = locate(address_of<Encoding>(value));
        if (object == nullptr) return {};
        return {object, Cell<Value>::to_bits(Encoding::with_address(value, object))};
    }

    [[nodiscard]] Link read(const StoredCell<Encoding>& cell, const void* field,
                            LinkKind kind) const {
        const Link to = link_to(codec_.decode(cell.load()));
        return {to.object, to.value, offset_from(scanned_object(), field), scanning_, kind};
    }

    void follow(const Link& link, EdgeKind kind) {
        record(link, kind);
        reach(link);
    }

    void record(const Link& link, EdgeKind kind) {
        if (link.object == nullptr || !records_edges()) return;
        graph_.edges.push_back({link.object, link.offset, link.from, kind});
    }

    void reach(const Link& link) {
        if (link.object == nullptr || graph_.find(link.object) != HeapGraph::none) return;
        if constexpr (Config::checked) {
            require(!is_poisoned(link.object),
                    "a root or slot refers to a dead object; was it kept across a safepoint "
                    "outside any root?");
        }
        const Index depth = link.kind == LinkKind::root ? 0 : graph_.nodes[link.from].depth + 1;
        graph_.add(
            {link, core_.world.setup.objects.size(link.object), name_type(link.object), depth});
    }

    Index name_type(const void* object) {
        const auto& model = *static_cast<const typename Config::Model*>(core_.objects->model);
        const std::uint64_t header = load_header(object);
        if constexpr (requires { std::string_view(model.type_name(object, header)); }) {
            return graph_.intern(std::string_view(model.type_name(object, header)));
        } else {
            static_assert(
                !requires { &Config::Model::type_name; },
                "type_name must be const or static, take (const void* object, "
                "std::uint64_t header), and return what converts to std::string_view");
            return graph_.intern("Object");
        }
    }

    Collector<typename Config::Untyped>& core_;
    typename Config::Thread& self_;
    Codec<Encoding> codec_;
    OsMemory<typename Config::Os> memory_;
    HeapGraph graph_;
    std::pmr::vector<Link> soft_links_{&memory_};                    // in order of depth
    std::pmr::unordered_multimap<Address, Link> waiting_{&memory_};  // ephemerons, by key
    DeferredError error_;
    Address goal_ = nullptr;
    Index scanning_ = 0;
    std::size_t roots_in_group_ = 0;
    bool follows_soft_ = false;
};

}  // namespace tricolor::detail
