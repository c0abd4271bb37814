// A Scheme value: one word, whose two low bits say what the others mean.
#pragma once

#include <concepts>

#include <tricolor/model/encodings.hpp>

namespace scheme {

namespace tc = tricolor;

enum class Value : std::uint64_t {};

enum Tag : unsigned { immediate_tag, fixnum_tag, pair_tag, object_tag };
inline constexpr unsigned tag_bits = 2;

/// All that the collector knows about values.
using Encoding = tc::LowBitTags<Value, tag_bits, pair_tag, object_tag>;

constexpr std::uint64_t bits_of(Value value) {
    return static_cast<std::uint64_t>(value);
}
constexpr Tag tag_of(Value value) {
    return static_cast<Tag>(bits_of(value) % (1U << tag_bits));
}
inline Value reference(void* object, Tag tag = object_tag) {
    return Encoding::with_address(Value{tag}, object);
}

/// The low byte of an immediate; its payload lies above.
enum class Immediate : std::uint8_t { constant = 0, character = 4, builtin = 8 };

constexpr Value immediate(Immediate kind, std::uint64_t payload) {
    return Value{payload << 8 | static_cast<std::uint8_t>(kind)};
}
constexpr bool is(Value value, Immediate kind) {
    return static_cast<Immediate>(bits_of(value) & 0xffU) == kind;
}
constexpr std::uint32_t payload_of(Value value) {
    return static_cast<std::uint32_t>(bits_of(value) >> 8);
}

/// All zero, so that new slots and cleared weak ones read as `#f`.
inline constexpr Value false_value = immediate(Immediate::constant, 0);
inline constexpr Value true_value = immediate(Immediate::constant, 1);
inline constexpr Value empty_list = immediate(Immediate::constant, 2);
inline constexpr Value unspecified = immediate(Immediate::constant, 3);
inline constexpr Value eof_object = immediate(Immediate::constant, 4);
inline constexpr Value unassigned = immediate(Immediate::constant, 5);

constexpr Value boolean(bool truth) {
    return truth ? true_value : false_value;
}
constexpr Value character(char32_t code) {
    return immediate(Immediate::character, code);
}
constexpr Value fixnum(std::integral auto integer) {
    return Value{static_cast<std::uint64_t>(integer) << tag_bits | fixnum_tag};
}
constexpr std::int64_t integer_of(Value value) {
    return static_cast<std::int64_t>(value) >> tag_bits;
}
constexpr bool is_fixnum(Value value) {
    return tag_of(value) == fixnum_tag;
}
constexpr bool is_pair(Value value) {
    return tag_of(value) == pair_tag;
}

}  // namespace scheme
