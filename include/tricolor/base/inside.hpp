// Keeps the workings of a public type out of its members, which programs may count on.
#pragma once

#include <type_traits>

namespace tricolor::detail {

/// What the heap needs from the public type `Tag`, which specialises this next to its declaration.
template <class Tag>
struct Inside {};

/// For such a specialisation: a tag with wrong arguments has nothing inside, and is refused.
template <class T, class... Allowed>
concept OneOf = (std::is_same_v<T, Allowed> || ...);

}  // namespace tricolor::detail
