// The object model of collected classes, and the heap that is composed for it.
#pragma once

#include <functional>

#include <tricolor/managed/visitor.hpp>

namespace tricolor::managed::detail {

struct Model {
    using Encoding = detail::Encoding;
    /// An object that is being constructed is not traced, and these checks can name its class.
    static constexpr bool checks_own_stores = true;

    static std::size_t size(const void* /*object*/, Bits header) {
        return Layout::bytes_in(header);
    }
    static std::string_view type_name(const void* /*object*/, Bits header) {
        return Layout::type_in(header).name;
    }

    static void trace(void* object, Bits /*header*/, auto& visit) {
        const Bits header = Layout::header_of(object);
        const Type& type = Layout::type_in(header);
        if ((header & Layout::whole) == 0) [[unlikely]] {
            if (type.destroy != nullptr) visit(Layout::link_of(object, header));
        } else if (type.trace != nullptr) {
            Internals::for_each_field([&](Visitor& fields) { type.trace(object, fields); }, visit);
        }
    }
};

/// What a checked build leaves in the `Member`s of a dead object. It lies in no heap.
inline constexpr Bits dead_member = 16;

/// An object that waits for its destructor keeps nothing else alive, so its references are cleared.
inline void retire(void* object) {
    const Bits header = Layout::header_of(object);
    if ((header & Layout::whole) == 0) return;
    Layout::set_header(object, header - Layout::whole);
    if (Layout::type_in(header).trace == nullptr) return;
    Internals::for_each_slot(
        [&](Visitor& fields) { Layout::type_in(header).trace(object, fields); },
        []<class Field>(Field& slot) {
            const bool is_watched =
                checked && std::is_same_v<Field, Slot<Encoding>> && cell_of(slot).load() != 0;
            cell_of(slot).store(is_watched ? dead_member : 0, relaxed);
        });
}

template <class AnyEncoding, class Os>
class RetiringProcessor : public DefaultParts::RefProcessor<AnyEncoding, Os> {
    using Base = DefaultParts::RefProcessor<AnyEncoding, Os>;

public:
    using Base::Base;

    std::size_t work(Activity step, unsigned worker, engine::Survivor survivor,
                     engine::KeepAlive revive) override {
        return Base::work(step, worker, survivor,
                          [&](void* object) { return retire(object), revive(object); });
    }
};

struct Observer : StatisticsObserver {
    using StatisticsObserver::on;
    using StatisticsObserver::StatisticsObserver;

    void on(const CollectionEvent& event) {
        StatisticsObserver::on(event);
        after_collection();
    }

    std::function<void()> after_collection;  ///< set before any thread attaches
};

/// A C++ program shares its memory with `malloc`, so the room is less than a runtime's heap takes.
struct Sizing : SquareRootSizing {
    static std::size_t most_room(std::size_t live_bytes) {
        return live_bytes / 8 * 7 + 4 * engine::mib;
    }

    /// What waits for its destructor comes on top.
    std::size_t room_after(SizingMeasures last) {
        last.revived_bytes = 0;
        return std::min(SquareRootSizing::room_after(last), most_room(last.live_bytes));
    }
};

#ifndef TRICOLOR_MANAGED_PARTS
#define TRICOLOR_MANAGED_PARTS DefaultParts
#endif

struct Parts : TRICOLOR_MANAGED_PARTS {
    using Observer = detail::Observer;
    using Sizing = detail::Sizing;
    template <class AnyEncoding, class AnyOs>
    using RefProcessor = RetiringProcessor<AnyEncoding, AnyOs>;
    static constexpr bool ambiguous_roots = true;
    static constexpr bool checked = detail::checked;
};

using CoreHeap = MarkRegionHeap<Model, Parts>;

}  // namespace tricolor::managed::detail
