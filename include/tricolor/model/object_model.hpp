// The user's description of their objects, and the toolkit's view of it with defaults filled in.
#pragma once

#include <concepts>

#include <tricolor/model/erased_model.hpp>
#include <tricolor/model/owner_stamp.hpp>
#include <tricolor/model/visitor.hpp>

namespace tricolor {
/// Two pure functions, which any thread may call at any time on a live object. Optional members:
/// `alignment` (8 or 16), `hash_mask` (adjacent header bits lent for the identity hash),
/// `has_owners`, `dispose(object, header)`, and for the tools `type_name(object, header)`.
template <class Model>
concept ObjectModel = ValueEncoding<typename Model::Encoding> &&
    requires(const Model model, void* object, std::uint64_t header,
             detail::Visitor<typename Model::Encoding, engine::IgnoreFields> visit) {
    { model.size(static_cast<const void*>(object), header) } -> std::convertible_to<std::size_t>;
    model.trace(object, header, visit);
};

namespace detail {

template <class Model>
constexpr std::size_t alignment_of() {
    if constexpr (requires { Model::alignment; }) return Model::alignment;
    return 8;
}

template <class Model>
constexpr std::uint64_t hash_mask_of() {
    if constexpr (requires { Model::hash_mask; }) return Model::hash_mask;
    return 0;
}

template <class Model>
concept HasOwners = Model::has_owners;

template <class Model>
concept HasDispose = requires {
    &Model::dispose;
};

template <class Encoding>
constexpr std::size_t min_alignment_of() {
    if constexpr (requires { Encoding::min_alignment; }) return Encoding::min_alignment;
    return 1;
}

}  // namespace detail

namespace engine {

/// A handle to the user's model, for the loops that go through objects.
template <ObjectModel Model>
class Objects {
public:
    using Encoding = typename Model::Encoding;
    static constexpr std::size_t alignment = detail::alignment_of<Model>();
    static constexpr std::uint64_t hash_mask = detail::hash_mask_of<Model>();
    static constexpr std::uint64_t owner_mask = detail::HasOwners<Model> ? OwnerStamp::mask : 0;
    static constexpr std::uint64_t lent_bits = hash_mask | owner_mask;
    static_assert((hash_mask & owner_mask) == 0,
                  "with has_owners, hash_mask must lie in the lower half of the header");

    explicit Objects(const Model& model) : model_(&model) {}
    /// `erased` must stand for a `Model`.
    explicit Objects(const ErasedModel& erased) : model_(static_cast<const Model*>(erased.model)) {}

    [[nodiscard]] std::size_t size(Address object, std::uint64_t header) const noexcept {
        return align_up(model_->size(static_cast<const void*>(object), header), alignment);
    }
    [[nodiscard]] std::size_t size(Address object) const {
        return size(object, load_header(object));
    }

    /// See `IgnoreFields` for the handler.
    template <class Handler>
    void trace(Address object, std::uint64_t header, Handler& handler) const {
        FieldsOf<Handler> checked{handler, *this, object, header};
        detail::Visitor<Encoding, FieldsOf<Handler>> visit(checked);
        model_->trace(static_cast<void*>(object), header, visit);
    }

    /// Returns whether the object is an owner.
    bool scan_places(Address object, PlacePass& pass) const {
        PlacesOnly only{{}, pass};
        detail::Visitor<Encoding, PlacesOnly> visit(only);
        model_->trace(static_cast<void*>(object), load_header(object), visit);
        return only.is_owner;
    }

private:
    struct PlacesOnly : IgnoreFields {
        PlacePass& pass;
        bool is_owner = false;

        void places(const auto& scan) {
            Places visitor(pass);
            is_owner = true;
            scan(visitor);
        }
    };

    /// Slices, cards and copies all go by where a field lies in its object, and would lose one that
    /// lies elsewhere. A field at a constant offset cannot, so most models pay nothing for the
    /// check.
    template <class Handler>
    struct FieldsOf {
        Handler& handler;
        const Objects& objects;
        Address object;
        std::uint64_t header;
        std::size_t bytes = 0;  // until they are needed

        void field(auto& one) {
            if (!is_surely_inside(&one)) require_inside(&one);
            handler.field(one);
        }

        void fields(auto array) {
            if (array.size() != 0 && !is_surely_inside(&array[0])) {
                require_inside(&array[0]);
                require_inside(&array[array.size() - 1]);
            }
            handler.fields(array);
        }

        void immovable(Address named) { handler.immovable(named); }

        void places(const auto& /*scan*/) {
            static_assert(
                detail::HasOwners<Model>,
                "visit.places needs `static constexpr bool has_owners = true` in the model");
            handler.owned(object);
        }

        /// An object that refers to another's fields has two words, and the other has a header.
        bool is_surely_inside(const void* field) const {
            const auto offset = static_cast<std::size_t>(to_address(field) - object);
            return offset < 3 * sizeof(Header) || TRICOLOR_IS_CONSTANT(offset);
        }

        void require_inside(const void* field) {
            if (offset_from(object, field) < bytes) return;
            bytes = objects.size(object, header);
            require(offset_from(object, field) < bytes,
                    "trace() visited a field outside its object; slots must lie inside the object "
                    "that holds them");
        }
    };

    const Model* model_;
};

}  // namespace engine
}  // namespace tricolor
