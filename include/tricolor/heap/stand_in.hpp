// Accepts the usual uses of a heap that was refused, so that they add no errors to the first.
#pragma once

#include <optional>

#include <tricolor/heap/mutator.hpp>

namespace tricolor::detail {

// Nothing here is defined, because a program that uses it has already failed to compile.

template <class Model>
struct UnknownValue {
    UnknownValue(const auto&...);
    template <class T>
    operator T() const;
    bool operator==(const auto&) const;
    /// This fails once, and then compilers are silent about whatever depends on its result.
    auto operator->() const { return Model::see_the_error_above; }
};

template <class Model>
struct StandInEncoding {
    using Type = StandInEncoding;
    using Value = UnknownValue<Model>;
};

template <class Model>
requires requires {
    typename Model::Encoding::Value;
}
struct StandInEncoding<Model> {
    using Type = typename Model::Encoding;
};

template <class Model>
struct StandInHeap {
    using Encoding = typename StandInEncoding<Model>::Type;
    using Value = typename Encoding::Value;

    struct Mutator {
        explicit Mutator(const auto&...);
        template <class T>
        T* allocate(std::uint64_t, std::size_t = 0, AllocationOptions = {});
        template <class T>
        T* try_allocate(std::uint64_t, std::size_t = 0, AllocationOptions = {});
        template <class T>
        T* construct(const Allocation&, auto&&...);
        template <class T>
        T* construct(std::uint64_t, auto&&...);
        Value load(const auto&...) const;
        Value exchange(const auto&...);
        Value key(const auto&...);
        Value value(const auto&...);
        void store(const auto&...);
        void init(const auto&...);
        void copy(const auto&...);
        void fill(const auto&...);
        bool compare_exchange(const auto&...);
        bool refers_to(const auto&...) const;
        void register_finalizer(const auto&...);
        std::optional<Value> next_finalizable();
        std::optional<void*> next_cleared();
        std::uint64_t update_header(const auto&...);
        std::uint64_t identity_hash(const auto&...);
        void add_external_bytes(std::ptrdiff_t);
        void poll();
        void collect();
        void collect_young();
        CollectionTicket start_collection();
        void wait_for(CollectionTicket);
        bool step(Duration);
        void queue_all_finalizers();
        void before_fork();
        void after_fork_in_parent();
        void after_fork_in_child();
    };

    struct Root {
        Root(const auto&...);
        Value get(const auto&...) const;
        void set(const auto&...);
        void enter(const auto&...);
        void park(const auto&...);
        void will_change(const auto&...);
        void restore();
    };
    using RootMark = Root;
    using GlobalRoot = Root;
    using WeakRoot = Root;
    using Pin = Root;
    using Blocked = Root;
    using Unblocked = Root;
    using NoCollection = Root;
    using ParkedRootSource = Root;
    using RootSource = Root;
    using StableRootSource = Root;
    using WeakRootSource = Root;
    using RootVisitor = tricolor::RootVisitor<Encoding>;
    using WeakRootVisitor = tricolor::WeakRootVisitor<Encoding>;

    static constexpr bool moves_objects = false;

    explicit StandInHeap(const HeapOptions& = {}, const auto&...);
    HeapStats stats() const;
    Phase phase() const;
    bool has_ended(CollectionTicket) const;
    bool contains(const void*) const;
    const Model& model() const;
};

}  // namespace tricolor::detail
