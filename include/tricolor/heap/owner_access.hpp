// Using the places of owners, and having the model told of an object's death.
#pragma once

#include <tricolor/heap/weak_access.hpp>
#include <tricolor/plan/opening.hpp>

namespace tricolor::detail {

/// The third layer of a `Mutator`. Nothing in it is a safepoint.
template <class Config>
class OwnerAccess : public WeakAccess<Config> {
public:
    /// Until the next safepoint, its places may be read and written as plain variables, and its
    /// storage resized. Where objects never move, reading alone does not need this.
    [[TRICOLOR_INLINE]] void open(const void* owner) {
        static_assert(HasOwners<typename Config::Model>,
                      "open needs `static constexpr bool has_owners = true` in the model");
        if (OwnerStamp::of(to_address(owner)).bits() != this->thread_.open_stamp) [[unlikely]] {
            open_slowly(to_address(owner));
        }
    }

    /// Keeps an owner alive, and open across safepoints, until the matching `leave`: for a
    /// coroutine that runs. Throws `OutOfMemory`.
    void enter(const void* owner) {
        if (!try_allocating([&] { this->thread_.running.push_back(to_address(owner)); }))
            this->core_.raise_out_of_memory(OutOfMemory(sizeof owner));
        open(owner);
    }

    /// For the owner that was entered last. Returns its current address.
    void* leave() {
        require(!this->thread_.running.empty(), "leave was called without enter");
        Address owner = this->thread_.running.back();
        this->thread_.running.pop_back();
        return owner;
    }

    /// Has the model's `dispose` called once for the object: when it dies, or with the heap.
    void register_disposal(const void* object) {
        static_assert(HasDispose<typename Config::Model>,
                      "register_disposal needs `dispose` in the model");
        require(this->core_.layout.contains(object),
                "register_disposal was given an address outside the heap");
        check_object(to_address(object));
        require(this->core_.collector().plan->spaces.disposals.add(to_address(object)),
                "register_disposal was called twice for one object");
    }

    /// For an object that has been read from a weak place, or from either place of an ephemeron: a
    /// running marking keeps it. Where objects never move, it also serves a table from which
    /// `dispose` removes them, under the same lock, and returns false for one that is dead.
    bool retain(const void* object) {
        Address address = to_address(object);
        if (!this->core_.layout.contains(address)) return true;
        this->thread_.barrier.log(address);
        return !is_found_dead(address);
    }

    // These two need `ambiguous_roots`.

    /// The object in which an address lies, if that is known to be a live one's.
    [[nodiscard]] void* start_of(const void* address) const {
        static_assert(Config::ambiguous_roots, "start_of needs ambiguous_roots");
        return this->core_.layout.contains(address)
                   ? this->core_.starts->start_before(to_address(address))
                   : nullptr;
    }

    /// The same for any bits, or null. A running marking keeps what it finds.
    [[nodiscard]] void* find_object(const void* address) {
        static_assert(!Config::Spaces::moves_objects,
                      "find_object needs a heap that never moves objects");
        Address start = to_address(start_of(address));
        if (start == nullptr) return nullptr;
        {
            const std::lock_guard lock(this->core_.collector().world.memory.mutex);
            // A sweep may have ended in between.
            if (is_found_dead(start) || start_of(address) != start) return nullptr;
        }
        if (offset_from(start, address) >= this->core_.objects->size(start)) return nullptr;
        this->thread_.barrier.log(start);
        return start;
    }

protected:
    using WeakAccess<Config>::WeakAccess;

private:
    [[nodiscard]] bool is_found_dead(Address object) const {
        const auto& world = this->core_.collector().world;
        const bool is_decided =
            world.marking.deciding == world.marking.building ||
            (!Config::Spaces::moves_objects &&
             as_atomic(world.memory.regions.around(object).is_unswept).load(acquire));
        return is_decided && !world.marking.deciding->snapshot.view().is_live(object);
    }

    void check_object([[maybe_unused]] Address object) {
        if constexpr (Config::checked) {
            this->check_field(object);
            this->core_.collector().slot_checks.require_start(object);
        }
    }

    [[TRICOLOR_NOINLINE]] void open_slowly(Address owner) {
        this->thread_.require_running();
        if (Config::checked && this->core_.layout.contains(owner)) check_object(owner);
        open_owner(this->core_.collector().world, this->thread_, owner);
        if (!Config::checked || !this->core_.layout.contains(owner)) return;
        require(is_owner(owner), "an object was opened whose trace() does not call visit.places");
    }

    struct OwnerSearch : IgnoreFields {
        bool has_found = false;
        void owned(Address /*owner*/) { has_found = true; }
    };

    bool is_owner(Address object) const {
        OwnerSearch search;
        Objects<typename Config::Model>(*this->core_.objects)
            .trace(object, load_header(object), search);
        return search.has_found;
    }
};

}  // namespace tricolor::detail
