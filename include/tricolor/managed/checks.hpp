// The mistakes with `Member`s that a checked build finds.
#pragma once

#include <algorithm>
#include <cstdio>

#include <tricolor/managed/context.hpp>

namespace tricolor::managed::detail {

/// Each of the `members` that is not null has to be one that `trace` visits.
inline void require_visited(void* object, std::span<const void*> members) {
    const Type& type = Layout::type_in(Layout::header_of(object));
    if (!type.traces_members || members.empty()) return;
    std::vector<const void*> visited;
    if (type.trace != nullptr) {
        Internals::for_each_slot([&](Visitor& fields) { type.trace(object, fields); },
                                 [&](const auto& slot) { visited.push_back(&slot); },
                                 members.size() == 1 ? members[0] : nullptr);
    }
    std::sort(visited.begin(), visited.end());
    for (const void* member : members) {
        if (cell_of(*static_cast<const Slot<Encoding>*>(member)).load() == 0 ||
            std::binary_search(visited.begin(), visited.end(), member))
            continue;
        std::array<char, 512> message{};
        std::snprintf(message.data(), message.size(),
                      "the trace of %.*s does not visit the Member at byte %zu",
                      static_cast<int>(type.name.size()), type.name.data(),
                      engine::offset_from(object, member) - sizeof(Header));
        fail(message.data());
    }
}

/// After a reference has been stored there.
inline void check_member(const void* member) {
    Context& self = context();
    if (void* object = self.mutator.start_of(member)) {
        if ((Layout::header_of(object) & Layout::whole) != 0)
            return require_visited(object, {&member, 1});
        if (self.frame != nullptr) self.unchecked.push_back(member);
        return;
    }
    require(self.homes.is_on_a_stack(member) ||
                !engine::side_frame(engine::side_stack(), to_address(member)).empty(),
            "a Member lies in memory that is not traced, such as a std::vector or a static "
            "variable; use gc::Vector or gc::Persistent");
}

/// Once an object is whole, for what has been set since `unchecked` had `first` entries.
inline void check_constructed(void* object, Range bytes, std::size_t first) {
    std::vector<const void*>& all = context().unchecked;
    const auto own = std::partition(all.begin() + static_cast<std::ptrdiff_t>(first), all.end(),
                                    [=](const void* member) { return !bytes.contains(member); });
    require_visited(object, {own, all.end()});
    all.erase(context().frame != nullptr ? own : all.begin(), all.end());
}

}  // namespace tricolor::managed::detail
