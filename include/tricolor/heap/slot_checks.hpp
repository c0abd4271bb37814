// For `checked`: what is stored must be the start of an object, and its slot one that is traced.
#pragma once

#include <tricolor/model/object_model.hpp>
#include <tricolor/world/world.hpp>

namespace tricolor::detail {

template <class Config>
struct SlotChecks {
    explicit SlotChecks(const World<Config>& /*world*/) {}
};

template <class Config>
requires Config::checked struct SlotChecks<Config> {
    explicit SlotChecks(const World<Config>& world)
        : world_(world), traced_(world.memory.layout.heap(), world.setup.os) {}

    void on_allocation(AddressRange object) const { traced_.clear_range(object); }

    /// For an address in the heap.
    void require_start(Address object) const {
        require(world_.memory.starts.start_before(object) == object,
                "a pointer into the middle of an object was stored; or was a value kept across a "
                "safepoint outside any root?");
    }

    template <class Model>
    void require_traced(Address field) const {
        if (traced_.is_marked(field)) return;
        Address holder = world_.memory.starts.start_before(field);
        Search search{{}, traced_, field};
        if (holder != nullptr)
            Objects<Model>(world_.setup.objects).trace(holder, load_header(holder), search);
        require(traced_.is_marked(field),
                "a slot was stored to that trace() does not visit; if that depends on a length, "
                "write the length first");
    }

private:
    using Bitmap = MarkBitmapT<sizeof(std::uint32_t), typename Config::Os>;

    /// Notes all single fields at once, or filling an object that has many would be quadratic.
    struct Search : IgnoreFields {
        const Bitmap& traced;
        Address wanted;

        void field(auto& one) const { traced.mark(&one); }
        void fields(auto array) const {
            if (clipped(array, AddressRange{wanted, wanted + 1}).size() != 0) traced.mark(wanted);
        }
    };

    const World<Config>& world_;
    /// A copy that lands on another object's bits is spared a check, but never fails one.
    Bitmap traced_;
};

}  // namespace tricolor::detail
