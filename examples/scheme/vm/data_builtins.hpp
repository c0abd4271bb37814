// Builtins for pairs, symbols, records, procedures, characters and numbers.
#pragma once

#include <cmath>
#include <cwctype>

#include "context.hpp"
#include "front/system.hpp"
#include "graphs.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

template <Type T>
Value has_type(Context& /*vm*/, Arguments args) {
    return boolean(is(args[0], T));
}

template <Slot Pair::*Field>
Value set_field(Context& vm, Arguments args) {
    vm.mutator.store(as<Pair>(args.get(0, Type::pair))->*Field, args[1]);
    return unspecified;
}

inline Value append(Context& vm, Arguments args) {
    if (args.empty()) return empty_list;
    std::size_t count = 0;
    for (const Value list : args.first(args.size() - 1)) count += vm.push_elements(list);
    return vm.pop_list(count, args.back());
}

inline void define_pairs(Context& to) {
    to.define("pair?", 1, 1, has_type<Type::pair>);
    to.define("null?", 1, 1,
              [](Context&, Arguments args) { return boolean(args[0] == empty_list); });
    to.define("cons", 2, 2, [](Context& vm, Arguments args) { return vm.cons(args[0], args[1]); });
    to.define("car", 1, 1,
              [](Context& vm, Arguments args) { return vm.car(args.get(0, Type::pair)); });
    to.define("cdr", 1, 1,
              [](Context& vm, Arguments args) { return vm.cdr(args.get(0, Type::pair)); });
    to.define("set-car!", 2, 2, set_field<&Pair::car>);
    to.define("set-cdr!", 2, 2, set_field<&Pair::cdr>);
    to.define("append", 0, many, append);
    to.define("list?", 1, 1, [](Context& vm, Arguments args) {
        return boolean(vm.list_length(args[0]).has_value());
    });
    to.define("length", 1, 1, [](Context& vm, Arguments args) {
        const auto length = vm.list_length(args[0]);
        if (!length) expected("a list", args[0]);
        return fixnum(*length);
    });
}

inline void define_identities(Context& to) {
    to.define("not", 1, 1,
              [](Context&, Arguments args) { return boolean(args[0] == false_value); });
    to.define("eq?", 2, 2, [](Context&, Arguments args) { return boolean(args[0] == args[1]); });
    to.define("eqv?", 2, 2,
              [](Context&, Arguments args) { return boolean(is_eqv(args[0], args[1])); });
    to.define("equal?", 2, 2,
              [](Context& vm, Arguments args) { return boolean(is_equal(vm, args[0], args[1])); });
    to.define("symbol?", 1, 1, has_type<Type::symbol>);
    to.define("string->symbol", 1, 1,
              [](Context& vm, Arguments args) { return vm.intern(args.utf8(0)); });
    to.define("symbol->string", 1, 1, [](Context& vm, Arguments args) {
        return vm.make_string(std::string(byte_view(args.get(0, Type::symbol))));
    });
}

inline bool is_record(const Context& vm, Value value, Value type) {
    return is(value, Type::record) && vm.slot(value, 0) == type;
}

/// For the arguments: record, type, index.
inline Slot& record_field(const Context& vm, Arguments args) {
    if (!is_record(vm, args[0], args[1])) {
        expected("a record of type " + std::string(byte_view(vm.slot(args[1], 1))), args[0]);
    }
    return slots_of(args[0])[checked_index(args[2], 1, length_of(args[0]))];
}

inline void define_records(Context& to) {
    to.define("%record", 1, many,
              [](Context& vm, Arguments args) { return vm.make_from(Type::record, args); });
    to.define("%record?", 2, 2,
              [](Context& vm, Arguments args) { return boolean(is_record(vm, args[0], args[1])); });
    to.define("%record-ref", 3, 3,
              [](Context& vm, Arguments args) { return vm.mutator.load(record_field(vm, args)); });
    to.define("%record-set!", 4, 4, [](Context& vm, Arguments args) {
        vm.mutator.store(record_field(vm, args), args[3]);
        return unspecified;
    });
}

inline void define_control(Context& to) {
    to.define("procedure?", 1, 1, [](Context&, Arguments args) {
        return boolean(is(args[0], Type::closure) || is(args[0], Immediate::builtin));
    });
    to.define("%accepts?", 2, 2, [](Context&, Arguments args) {
        return boolean(
            as<Closure>(args[0])->function->accepts(checked_index(args[1], 0, max_length)));
    });
    to.define("%capture", 0, 0, [](Context& vm, Arguments) {
        const auto [depth, frame, mark] = vm.stack.capture();
        return vm.make_from(Type::vector, std::array{fixnum(depth), fixnum(frame), fixnum(mark)});
    });
    // Called in tail position, so that the next instruction returns its result to the continuation.
    to.define("%continuation", 2, 2, [](Context& vm, Arguments args) {
        const auto part = [&](std::size_t i) { return integer_of(vm.slot(args[0], i)); };
        if (!vm.stack.unwind({part(0), part(1), part(2)})) {
            throw Error("its call/cc has returned, and continuations can only escape");
        }
        return args[1];
    });
}

template <int (*Test)(std::wint_t)>
Value classify(Context& /*vm*/, Arguments args) {
    return boolean(is_in_class(checked_character(args[0]), Test));
}

template <std::wint_t (*Convert)(std::wint_t)>
Value convert_case(Context& /*vm*/, Arguments args) {
    return character(in_case(checked_character(args[0]), Convert));
}

inline void define_characters(Context& to) {
    to.define("char?", 1, 1,
              [](Context&, Arguments args) { return boolean(is(args[0], Immediate::character)); });
    to.define("char->integer", 1, 1,
              [](Context&, Arguments args) { return fixnum(checked_character(args[0])); });
    to.define("integer->char", 1, 1, [](Context&, Arguments args) {
        return character(static_cast<char32_t>(checked_index(args[0], 0, 0x110000)));
    });
    to.define("char-alphabetic?", 1, 1, classify<std::iswalpha>);
    to.define("char-numeric?", 1, 1, classify<std::iswdigit>);
    to.define("char-whitespace?", 1, 1, classify<std::iswspace>);
    to.define("char-upper-case?", 1, 1, classify<std::iswupper>);
    to.define("char-lower-case?", 1, 1, classify<std::iswlower>);
    to.define("char-upcase", 1, 1, convert_case<std::towupper>);
    to.define("char-downcase", 1, 1, convert_case<std::towlower>);
}

using Ordering = std::partial_ordering;

inline Ordering order_numbers(Arguments args, std::size_t i, std::size_t j) {
    return compare(args.number(i), args.number(j));
}
inline Ordering order_characters(Arguments args, std::size_t i, std::size_t j) {
    return checked_character(args[i]) <=> checked_character(args[j]);
}
inline Ordering order_strings(Arguments args, std::size_t i, std::size_t j) {
    return text_view(args.get(i, Type::string)) <=> text_view(args.get(j, Type::string));
}

template <auto Order, bool (*Holds)(Ordering)>
Value is_ordered(Context& /*vm*/, Arguments args) {
    bool holds = true;
    for (std::size_t i = 1; i < args.size(); ++i) holds = Holds(Order(args, i - 1, i)) && holds;
    return boolean(holds);
}

template <auto Order>
void define_comparisons(Context& to, const std::string& prefix, const char* suffix) {
    to.define(prefix + "=" + suffix, 1, many, is_ordered<Order, std::is_eq>);
    to.define(prefix + "<" + suffix, 1, many, is_ordered<Order, std::is_lt>);
    to.define(prefix + ">" + suffix, 1, many, is_ordered<Order, std::is_gt>);
    to.define(prefix + "<=" + suffix, 1, many, is_ordered<Order, std::is_lteq>);
    to.define(prefix + ">=" + suffix, 1, many, is_ordered<Order, std::is_gteq>);
}

/// With fewer than two arguments, it starts from `Identity`.
template <Number (*Combine)(Number, Number), int Identity = 0>
Value fold(Context& vm, Arguments args) {
    std::size_t i = 0;
    Number result = args.size() < 2 ? exact(Identity) : args.number(i++);
    for (; i < args.size(); ++i) result = Combine(result, args.number(i));
    return vm.make_number(result);
}

inline Value minus(Context& vm, Arguments args) {
    if (args.size() > 1) return fold<subtract>(vm, args);
    return vm.make_number(multiply(exact(-1), args.number(0)));  // 0 - 0.0 would lose the sign
}

template <double (*Apply)(double)>
Value real_function(Context& vm, Arguments args) {
    return vm.make_number(inexact(Apply(args.number(0).real)));
}

template <double (*Apply)(double, double)>
Value real_operator(Context& vm, Arguments args) {
    return vm.make_number(inexact(Apply(args.number(0).real, args.number(1).real)));
}

template <double (*Round)(double)>
Value rounding(Context& vm, Arguments args) {
    return is_fixnum(args[0]) ? args[0] : real_function<Round>(vm, args);
}

inline int radix_in(Arguments args) {
    return static_cast<int>(checked_index(args.get_or(1, fixnum(10)), 2, 37));
}

inline void define_numbers(Context& to) {
    to.define("number?", 1, 1,
              [](Context&, Arguments args) { return boolean(is_number(args[0])); });
    to.define("integer?", 1, 1, [](Context&, Arguments args) {
        return boolean(is_number(args[0]) && is_integer(args.number(0)));
    });
    to.define("exact?", 1, 1,
              [](Context&, Arguments args) { return boolean(args.number(0).is_exact); });
    to.define("exact", 1, 1,
              [](Context& vm, Arguments args) { return vm.make_number(to_exact(args.number(0))); });
    to.define("inexact", 1, 1, [](Context& vm, Arguments args) {
        return vm.make_number(inexact(args.number(0).real));
    });
    to.define("+", 0, many, fold<add>);
    to.define("-", 1, many, minus);
    to.define("*", 0, many, fold<multiply, 1>);
    to.define("/", 1, many, fold<divide, 1>);
    to.define("quotient", 2, 2, fold<quotient>);
    to.define("remainder", 2, 2, fold<remainder>);
    to.define("modulo", 2, 2, fold<modulo>);
    to.define("floor", 1, 1, rounding<std::floor>);
    to.define("ceiling", 1, 1, rounding<std::ceil>);
    to.define("truncate", 1, 1, rounding<std::trunc>);
    to.define("round", 1, 1, rounding<std::nearbyint>);
    to.define("exp", 1, 1, real_function<std::exp>);
    to.define("sin", 1, 1, real_function<std::sin>);
    to.define("cos", 1, 1, real_function<std::cos>);
    to.define("tan", 1, 1, real_function<std::tan>);
    to.define("asin", 1, 1, real_function<std::asin>);
    to.define("acos", 1, 1, real_function<std::acos>);
    to.define("%log", 1, 1, real_function<std::log>);
    to.define("%sqrt", 1, 1, real_function<std::sqrt>);
    to.define("%atan", 2, 2, real_operator<std::atan2>);
    to.define("%expt", 2, 2, real_operator<std::pow>);
    to.define("number->string", 1, 2, [](Context& vm, Arguments args) {
        return vm.make_string(format_number(args.number(0), radix_in(args)));
    });
    to.define("string->number", 1, 2, [](Context& vm, Arguments args) {
        const auto number = parse_number(args.utf8(0), radix_in(args));
        return number ? vm.make_number(*number) : false_value;
    });
}

inline void define_data_builtins(Context& to) {
    define_pairs(to);
    define_identities(to);
    define_records(to);
    define_control(to);
    define_characters(to);
    define_numbers(to);
    define_comparisons<order_numbers>(to, "", "");
    define_comparisons<order_characters>(to, "char", "?");
    define_comparisons<order_strings>(to, "string", "?");
}

}  // namespace scheme::COLLECTOR_NAMESPACE
