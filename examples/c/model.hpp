// Describes the objects of objects.h.
#pragma once

#include <tricolor/c/fields.hpp>
#include <tricolor/tricolor.hpp>

#include "objects.h"

struct Model {
    using Encoding = tricolor::PlainPointers<node>;

    static std::size_t size(const void* /*object*/, std::uint64_t /*header*/) {
        return sizeof(node);
    }
    static void trace(void* object, std::uint64_t /*header*/, auto& visit) {
        visit(tricolor::from_c<Encoding>(static_cast<node*>(object)->left));
        visit(tricolor::from_c<Encoding>(static_cast<node*>(object)->right));
    }
};
