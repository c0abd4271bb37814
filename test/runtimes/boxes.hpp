// Objects that own arrays of 16-byte values, and a record of which of them have been disposed of.
#pragma once

#include <cstdlib>
#include <vector>

#include "../support/harness.hpp"
#include "variant.hpp"

namespace test {

struct Box;
using Pointers = tc::PlainPointers<Box>;

/// A reference with the id of its referent, so that a torn or dangling one shows.
struct Wide {
    Box* box;
    std::uint64_t id;
};

struct WideValues {
    static void* address_of(const Wide& value) { return value.id != 0 ? value.box : nullptr; }
    static Wide with_address(const Wide& value, void* address) {
        return {static_cast<Box*>(address), value.id};
    }
};

/// How a box holds its items. With `pairs`, each item at an even index is the key of the next.
enum class Hold : std::uint64_t { strong, weak, late_weak, pairs };

struct Box {
    tc::Header header;
    tc::Slot<Pointers> slot;
    Box* raw;
    std::uint64_t id;
    Hold hold;
    std::size_t count;
    Wide* items;
    bool awaits_finalizer;
};

struct Ledger {
    std::vector<std::atomic<std::uint8_t>> disposals =
        std::vector<std::atomic<std::uint8_t>>(1 << 17);
    std::atomic<std::uint64_t> made = 0;

    [[nodiscard]] bool is_gone(std::uint64_t id) const {
        return disposals.at(static_cast<std::size_t>(id)).load(std::memory_order_relaxed) != 0;
    }
    [[nodiscard]] std::size_t alive() const {
        std::size_t count = 0;
        for (std::uint64_t id = 1; id <= made; ++id) count += is_gone(id) ? 0U : 1U;
        return count;
    }
};

/// The lower half of a header is the size.
struct BoxModel {
    using Encoding = Pointers;
    static constexpr bool has_owners = true;

    static std::size_t size(const void* /*object*/, std::uint64_t header) {
        return static_cast<std::uint32_t>(header);
    }

    static void trace(void* object, std::uint64_t header, auto& visit) {
        if (size(object, header) < sizeof(Box)) return;
        Box& box = *static_cast<Box*>(object);
        visit(box.slot);
        visit.places([&box](tc::Places& places) {
            places.strong(box.raw);
            for (const std::size_t i : places.indices(box.count)) scan(places, box, i);
        });
    }

    static void scan(tc::Places& places, Box& box, std::size_t index) {
        Wide& item = box.items[index];
        if (box.hold == Hold::strong) return places.strong<WideValues>(item);
        if (box.hold == Hold::weak && !places.weak<WideValues>(item)) item = {};
        if (box.hold == Hold::late_weak && !places.late_weak<WideValues>(item)) item = {};
        if (box.hold != Hold::pairs || index % 2 != 0) return;
        if (!places.ephemeron<WideValues>(item, box.items[index + 1]))
            item = box.items[index + 1] = {};
    }

    std::size_t dispose(void* object, std::uint64_t /*header*/) const {
        const Box& box = *static_cast<Box*>(object);
        tc::engine::require(ledger->disposals.at(static_cast<std::size_t>(box.id))
                                    .fetch_add(1, std::memory_order_relaxed) == 0,
                            "disposed of twice");
        std::free(box.items);
        return box.count * sizeof(Wide);
    }

    Ledger* ledger = nullptr;
};

using Heap = HeapFor<BoxModel>;
using Root = Heap::Root;

class BoxMutator : public Heap::Mutator {
public:
    explicit BoxMutator(Heap& heap) : Heap::Mutator(heap), ledger_(*heap.model().ledger) {}

    /// A safepoint. The box is open.
    Box* box(std::size_t count = 0, Hold hold = Hold::strong, std::size_t bytes = sizeof(Box),
             bool immovable = false) {
        Box* made = allocate<Box>(bytes, bytes, {.immovable = immovable, .open = true});
        made->id = ledger_.made.fetch_add(1, std::memory_order_relaxed) + 1;
        made->hold = hold;
        register_disposal(made);
        resize(made, count);
        return made;
    }

    /// For an open box. The storage always moves.
    void resize(Box* open_box, std::size_t count) {
        auto* items = count != 0 ? static_cast<Wide*>(std::calloc(count, sizeof(Wide))) : nullptr;
        std::copy_n(open_box->items, std::min(count, open_box->count), items);
        std::fill_n(open_box->items, open_box->count, Wide{open_box, ~std::uint64_t{0}});
        std::free(std::exchange(open_box->items, items));
        add_external_bytes(static_cast<std::ptrdiff_t>(
            (count - std::exchange(open_box->count, count)) * sizeof(Wide)));
    }

    void put(Box* into, std::size_t index, Box* item) {
        open(into);
        into->items[index] = {item, item != nullptr ? item->id : 0};
    }

    Box* get(Box* from, std::size_t index) {
        open(from);
        const Wide item = from->items[index];
        if (from->hold != Hold::strong) retain(item.box);
        require_whole(item);
        return item.box;
    }

    void require_whole(const Wide& item) const {
        tc::engine::require(item.id == 0 || (!ledger_.is_gone(item.id) && item.box->id == item.id),
                            "a box has been lost");
    }

    void churn(std::size_t bytes) {
        for (std::size_t done = 0; done < bytes; done += 32) (void)allocate<tc::Header>(32, 32);
    }

private:
    Ledger& ledger_;
};

struct Rig {
    explicit Rig(const tc::HeapOptions& options = {.max_bytes = 64 * mib,
                                                   .pause_workers = 1,
                                                   .concurrent_workers = 0},
                 const Parts::Os& os = {})
        : heap(options, {&ledger}, os) {}

    Ledger ledger;
    Heap heap;
    BoxMutator m{heap};
};

}  // namespace test
