// Turns wrong arguments of `HeapT` into one compile error that names the first mistake.
#pragma once

#include <bit>
#include <concepts>

#include <tricolor/heap/parts.hpp>
#include <tricolor/heap/seams.hpp>
#include <tricolor/heap/stand_in.hpp>

namespace tricolor {
namespace detail {

enum class Mistake {
    none,
    no_encoding,
    value,
    address_of,
    with_address,
    narrow_encoding,
    size,
    trace,
    alignment,
    encoding_alignment,
    hash_mask,
    liveness,
    traversal,
    reclamation,
    parts,
    os,
    observer,
    seam
};

/// Fails to compile, with the message for `M`.
template <Mistake M>
struct Explain {
    static_assert(M != Mistake::no_encoding,
                  "the model needs a public member type Encoding, such as PlainPointers<Node>");
    static_assert(M != Mistake::value,
                  "the encoding needs a trivially copyable type Value of at most 8 bytes");
    static_assert(M != Mistake::address_of, "the encoding needs static void* address_of(Value)");
    static_assert(M != Mistake::with_address,
                  "the encoding needs static Value with_address(Value, void*)");
    static_assert(M != Mistake::narrow_encoding,
                  "an encoding with a type Stored needs static Value decode(Stored, void* base), "
                  "static Stored encode(Value, void* base) and static max_heap_bytes");
    static_assert(M != Mistake::size,
                  "the model needs std::size_t size(const void* object, std::uint64_t header), "
                  "static or const");
    static_assert(M != Mistake::trace,
                  "the model needs template <class Visitor> void trace(void* object, "
                  "std::uint64_t header, Visitor& visit), static or const");
    static_assert(M != Mistake::alignment,
                  "a model's alignment must be a static constant, 8 or 16");
    static_assert(M != Mistake::encoding_alignment,
                  "the encoding needs a larger alignment than the model declares");
    static_assert(M != Mistake::hash_mask,
                  "hash_mask must be a static constant of adjacent bits, without the two lowest");
    static_assert(M != Mistake::liveness,
                  "the second argument of HeapT<Model, Liveness, Traversal, Reclamation, Parts> "
                  "must be a liveness policy, such as CardLiveness<>");
    static_assert(M != Mistake::traversal,
                  "the third argument of HeapT<Model, Liveness, Traversal, Reclamation, Parts> "
                  "must be a traversal policy, such as QueueTraversal<>");
    static_assert(M != Mistake::reclamation,
                  "the fourth argument of HeapT<Model, Liveness, Traversal, Reclamation, Parts> "
                  "must be a reclamation policy: Sweep<>, PausedEvacuation<a refinement>, or "
                  "ConcurrentEvacuation<a forwarding, an updating>");
    static_assert(M != Mistake::parts,
                  "Parts, the last argument of a heap, must derive from tricolor::DefaultParts");
    static_assert(M != Mistake::os,
                  "Parts::Os does not meet tricolor::OsLayer; derive it from tricolor::SystemOs, "
                  "and keep it copyable and not final, and its functions static or const");
    static_assert(M != Mistake::observer,
                  "Parts::Observer must be constructible from nothing or from an ObserverSetup");
};

template <class E>
concept HasValue = std::is_trivially_copyable_v<typename E::Value> &&
    (sizeof(typename E::Value) <= 8);

template <class E>
concept HasAddressOf = requires(typename E::Value value) {
    { E::address_of(value) } -> std::same_as<void*>;
};

template <class E>
concept HasStored = requires {
    typename E::Stored;
};

template <class Model>
concept HasEncoding = requires {
    typename Model::Encoding;
};

template <class Model>
concept HasSize = requires(const Model model, const void* object, std::uint64_t header) {
    { model.size(object, header) } -> std::convertible_to<std::size_t>;
};

constexpr bool is_hash_mask(std::uint64_t mask) {
    if (mask == 0) return true;
    return (mask & Header::reserved_bits) == 0 &&
           std::has_single_bit((mask >> std::countr_zero(mask)) + 1);
}

template <class Model>
concept HasAlignment = requires(Model model) {
    model.alignment;
};

template <class Model>
concept HasHashMask = requires(Model model) {
    model.hash_mask;
};

template <class Model>
concept ValidAlignment = !HasAlignment<Model> || requires {
    requires std::bool_constant<(Model::alignment == 8 || Model::alignment == 16)>::value;
};

template <class Model>
concept ValidHashMask = !HasHashMask<Model> || requires {
    requires std::bool_constant<is_hash_mask(Model::hash_mask)>::value;
};

/// Names a member template without instantiating it.
template <template <class...> class>
struct AnyTemplate;

// These only tell which kind of policy an argument is meant to be.
template <class Policy>
concept LooksLikeLiveness = requires {
    typename AnyTemplate<Policy::template Record>;
};
template <class Policy>
concept LooksLikeTraversal = requires {
    Policy::prefetch_depth;
}
|| requires {
    typename AnyTemplate<Policy::template Frontier>;
};
template <class Policy>
concept LooksLikeReclamation = requires {
    typename Policy::Spaces;
}
|| requires {
    typename Policy::Barrier;
};

/// Deducing the result makes this the first use of `trace`, so that an error in there is reported
/// from here and not from the depths of the marker.
template <class Model>
auto try_trace(const Model& model, Visitor<typename Model::Encoding, IgnoreFields>& visit) {
    model.trace(static_cast<void*>(nullptr), std::uint64_t{}, visit);
}

template <class Encoding>
constexpr Mistake encoding_mistake() {
    if (!HasValue<Encoding>) return Mistake::value;
    if (!HasAddressOf<Encoding>) return Mistake::address_of;
    if (!ValueEncoding<Encoding>) return Mistake::with_address;
    if (HasStored<Encoding> && !NarrowEncoding<Encoding>) return Mistake::narrow_encoding;
    return Mistake::none;
}

template <class Model>
constexpr Mistake model_mistake() {
    if constexpr (!HasEncoding<Model>) {
        return Mistake::no_encoding;
    } else if constexpr (encoding_mistake<typename Model::Encoding>() != Mistake::none) {
        return encoding_mistake<typename Model::Encoding>();
    } else if constexpr (!ObjectModel<Model>) {
        return HasSize<Model> ? Mistake::trace : Mistake::size;
    } else if constexpr (!ValidAlignment<Model>) {
        return Mistake::alignment;
    } else if constexpr (alignment_of<Model>() < min_alignment_of<typename Model::Encoding>()) {
        return Mistake::encoding_alignment;
    } else {
        using Tried [[maybe_unused]] = decltype(try_trace<Model>);
        return ValidHashMask<Model> ? Mistake::none : Mistake::hash_mask;
    }
}

template <class Parts>
constexpr Mistake parts_mistake() {
    if (!OsLayer<typename Parts::Os> || std::is_final_v<typename Parts::Os>) return Mistake::os;
    return HeapObserver<typename Parts::Observer> ? Mistake::none : Mistake::observer;
}

template <class Model, class Liveness, class Traversal, class Reclamation, class Parts>
constexpr Mistake first_mistake() {
    if constexpr (model_mistake<Model>() != Mistake::none) {
        return model_mistake<Model>();
    } else if constexpr (!LooksLikeLiveness<Liveness>) {
        return Mistake::liveness;
    } else if constexpr (!LooksLikeTraversal<Traversal>) {
        return Mistake::traversal;
    } else if constexpr (!LooksLikeReclamation<Reclamation>) {
        return Mistake::reclamation;
    } else if constexpr (!std::derived_from<Parts, DefaultParts>) {
        return Mistake::parts;
    } else if constexpr (parts_mistake<Parts>() != Mistake::none) {
        return parts_mistake<Parts>();
    } else {
        return Seams<Model, Liveness, Traversal, Reclamation, Parts>::are_met ? Mistake::none
                                                                              : Mistake::seam;
    }
}

template <class Model, class... Rest>
concept Mistaken = (first_mistake<Model, Rest...>() != Mistake::none);

}  // namespace detail

template <class Model, class Liveness, class Traversal, class Reclamation, class Parts>
class HeapT;

/// Takes the place of a heap with a wrong argument, so that none of the collector is instantiated.
template <class Model, class Liveness, class Traversal, class Reclamation, class Parts>
requires detail::Mistaken<Model, Liveness, Traversal, Reclamation, Parts>
class HeapT<Model, Liveness, Traversal, Reclamation, Parts> : public detail::StandInHeap<Model> {
    static constexpr detail::Mistake mistake =
        detail::first_mistake<Model, Liveness, Traversal, Reclamation, Parts>();
    std::conditional_t<mistake == detail::Mistake::seam,
                       detail::ExplainSeams<Model, Liveness, Traversal, Reclamation, Parts>,
                       detail::Explain<mistake>>
        error_;

public:
    using detail::StandInHeap<Model>::StandInHeap;
};

}  // namespace tricolor
