// What one translation unit with NDEBUG and one without can each do to a heap.
#pragma once

#include <cstddef>
#include <vector>

namespace ndebug {

/// A heap with a mutator, a list and handles to it.
struct Shared;

struct Side {
    std::vector<std::size_t> (*type_sizes)();
    Shared* (*create)();
    void (*destroy)(Shared*);
    /// Adds the keys from 1 to `count` to the list, with garbage between them.
    void (*push)(Shared&, long count);
    /// Returns the live bytes.
    std::size_t (*collect)(Shared&);
    long (*sum)(Shared&);
};

Side debug_side();
Side release_side();

}  // namespace ndebug
