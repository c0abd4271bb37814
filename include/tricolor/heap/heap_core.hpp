// A heap as its mutators see it.
#pragma once

#include <tricolor/plan/plan.hpp>

namespace tricolor::detail {

enum class OnFailure { return_null, raise };

template <class Config>
class Collector;

/// Only the making of a heap names `Collector`, which implements this. So a source file that uses a
/// heap, but makes none, does not compile the collector. It lies on the free store, and ends with
/// its last `Hold`.
template <class Config>
class HeapCore : public Lifetime {
public:
    using Thread = MutatorThread<Config>;

    /// For what few programs do, so that the others need not compile it.
    template <class Concrete = Collector<Config>>
    Concrete& collector() {
        return static_cast<Concrete&>(*this);
    }

    // `Mutator` and `HeapT` document these.
    virtual void attach(Thread& thread) = 0;
    virtual void detach(Thread& thread) = 0;

    virtual void add_external_bytes(Thread& self, std::ptrdiff_t delta) = 0;
    virtual void collect(Thread& self) = 0;
    virtual void serve(Thread& self, Request request) = 0;
    virtual std::uint64_t start_collection(Thread& self) = 0;
    virtual void wait_for(Thread& self, std::uint64_t collection) = 0;
    virtual bool step(Thread& self, Duration budget) = 0;
    virtual void end_threads() = 0;
    /// While dead referents are hidden: whether the marking has found it live.
    [[nodiscard]] virtual bool is_marked(Address object) const = 0;

    /// Whatever the inlined path cannot do. The header is not written yet. Out of line, so that
    /// each allocation in the program has one plain call.
    [[TRICOLOR_NOINLINE]] Address allocate(Thread& self, std::size_t requested,
                                           AllocationOptions options, OnFailure on_failure) {
        return allocate_slowly(self, requested, options, on_failure);
    }

    void poll(Thread& self) {
        check_newest_object(self);
        if ((self.needs_attention() || self.debt != 0) && self.no_collection_scopes == 0)
            [[unlikely]] {
            attend(self);
        }
        if (Config::checked && self.no_collection_scopes == 0) reach_safepoint(self);
    }

    /// At a safepoint.
    void pay_any_debt(Thread& self) {
        if (self.debt != 0) pay_debt(self);
    }

    void check_safepoint(Thread& self) const {
        require(self.no_collection_scopes == 0,
                "a mutator collected or blocked inside NoCollection");
        self.placed_header.verify();
        check_newest_object(self);
    }

    /// First thing in each operation that is a safepoint.
    void reach_safepoint(Thread& self) {
        check_safepoint(self);
        if (!is_stressed() || ++self.safepoints_since_stress < heap_options->stress) return;
        self.safepoints_since_stress = 0;
        serve(self, Request::stress);
    }

    [[nodiscard]] bool is_stressed() const { return Config::checked && heap_options->stress != 0; }

    static void check_owner(const Thread& self) {
        if constexpr (Config::checked) {
            require(self.is_roaming.load(relaxed) || self.is_calling_thread(),
                    "a mutator was used on another thread than its own");
        }
    }

    /// At a safepoint, by which the fields that give the object's size have to be written.
    void check_newest_object(Thread& self) const {
        if constexpr (Config::checked) {
            check_owner(self);
            const AddressRange object = std::exchange(self.newest_object, {});
            self.has_many_new = self.no_collection_scopes != 0;
            require(
                self.has_many_new || object.empty() || objects->size(object.begin) == object.size(),
                "the model's size() disagrees with the bytes that an object was allocated with");
        }
    }

    [[noreturn]] void raise_out_of_memory(const OutOfMemory& error) const {
        if (heap_options->on_out_of_memory) heap_options->on_out_of_memory(error);
        raise(error);
    }

    // Parts of the collector, which sets these once.
    typename Config::Layout layout{{}};
    const HeapOptions* heap_options = nullptr;
    const typename Config::Os* os = nullptr;
    const ErasedModel* objects = nullptr;
    typename Config::Starts* starts = nullptr;
    Safepoints* safepoints = nullptr;
    RootSet<Config>* roots = nullptr;

protected:
    virtual Address allocate_slowly(Thread& self, std::size_t requested, AllocationOptions options,
                                    OnFailure on_failure) = 0;
    virtual void attend(Thread& self) = 0;
    virtual void pay_debt(Thread& self) = 0;
};

}  // namespace tricolor::detail
