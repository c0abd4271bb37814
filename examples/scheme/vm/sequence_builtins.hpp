// Builtins for vectors, strings and bytevectors, which differ only in their elements.
#pragma once

#include "data_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

template <Type T>
class Sequence {
public:
    static void define(Context& to, const std::string& name, const std::string& element) {
        to.define(name + "?", 1, 1, has_type<T>);
        to.define(name, 0, many, from_arguments);
        to.define("make-" + name, 1, 2, make);
        to.define(name + "-length", 1, 1,
                  [](Context&, Arguments args) { return fixnum(length_of(args.get(0, T))); });
        to.define(name + element + "-ref", 2, 2,
                  [](Context& vm, Arguments args) { return get(vm, args[0], index_in(args)); });
        to.define(name + element + "-set!", 3, 3, [](Context& vm, Arguments args) {
            set(vm, args[0], index_in(args), args[2]);
            return unspecified;
        });
        to.define(name + "-fill!", 2, 4, fill);
        to.define(name + "-copy", 1, 3, copy);
        to.define(name + "-copy!", 3, 5, copy_into);
        to.define(name + "-append", 0, many, concatenate);
        to.define(name + "->list", 1, 3, to_list);
    }

private:
    static std::size_t index_in(Arguments args) {
        return checked_index(args[1], 0, length_of(args.get(0, T)));
    }

    static Value get(Context& vm, Value sequence, std::size_t index) {
        if constexpr (T == Type::vector) return vm.slot(sequence, index);
        if constexpr (T == Type::string) return character(characters_of(sequence)[index]);
        return fixnum(static_cast<unsigned char>(bytes_of(sequence)[index]));
    }

    static void set(Context& vm, Value sequence, std::size_t index, Value element) {
        if constexpr (T == Type::vector) {
            vm.mutator.store(slots_of(sequence)[index], element);
        } else if constexpr (T == Type::string) {
            characters_of(sequence)[index] = checked_character(element);
        } else {
            bytes_of(sequence)[index] = static_cast<char>(checked_index(element, 0, 256));
        }
    }

    /// The two parts may overlap.
    static void move(Context& vm, Value to, std::size_t at, Value from, Arguments::Range part) {
        const auto [start, count] = part;
        if constexpr (T == Type::vector) {
            vm.mutator.copy(slots_of(to).subspan(at, count), slots_of(from).subspan(start, count));
        } else if constexpr (T == Type::string) {
            std::memmove(characters_of(to).data() + at, characters_of(from).data() + start,
                         count * sizeof(char32_t));
        } else {
            std::memmove(bytes_of(to).data() + at, bytes_of(from).data() + start, count);
        }
    }

    static Value from_arguments(Context& vm, Arguments args) {
        if constexpr (T == Type::vector) return vm.make_from(T, args);
        const Value made = vm.make(T, args.size());
        for (std::size_t i = 0; i < args.size(); ++i) set(vm, made, i, args[i]);
        return made;
    }

    static Value make(Context& vm, Arguments args) {
        const std::size_t length = checked_index(args[0], 0, max_length);
        const Value made = vm.make(T, length);
        for (std::size_t i = 0; args.size() == 2 && i < length; ++i) set(vm, made, i, args[1]);
        return made;
    }

    static Value fill(Context& vm, Arguments args) {
        std::swap(args[0], args[1]);  // so that the range follows the sequence
        const auto [start, count] = args.range(1, T);
        for (std::size_t i = 0; i < count; ++i) set(vm, args[1], start + i, args[0]);
        return unspecified;
    }

    static Value copy(Context& vm, Arguments args) {
        const Arguments::Range part = args.range(0, T);
        const Value made = vm.make(T, part.count);
        move(vm, made, 0, args[0], part);
        return made;
    }

    static Value copy_into(Context& vm, Arguments args) {
        const std::size_t length = length_of(args.get(0, T));
        const std::size_t at = checked_index(args[1], 0, length + 1);
        const Arguments::Range part = args.range(2, T);
        if (part.count > length - at) throw Error("the elements do not fit");
        move(vm, args[0], at, args[2], part);
        return unspecified;
    }

    static Value concatenate(Context& vm, Arguments args) {
        std::size_t length = 0;
        for (const Value part : args) length += length_of(checked(part, T));
        const Value made = vm.make(T, length);
        std::size_t at = 0;
        for (const Value part : args) {
            move(vm, made, at, part, {0, length_of(part)});
            at += length_of(part);
        }
        return made;
    }

    static Value to_list(Context& vm, Arguments args) {
        const auto [start, count] = args.range(0, T);
        for (std::size_t i = 0; i < count; ++i) vm.stack.push(get(vm, args[0], start + i));
        return vm.pop_list(count);
    }
};

inline void define_sequence_builtins(Context& to) {
    Sequence<Type::vector>::define(to, "vector", "");
    Sequence<Type::string>::define(to, "string", "");
    Sequence<Type::bytevector>::define(to, "bytevector", "-u8");
    to.define("string->utf8", 1, 3, [](Context& vm, Arguments args) {
        const auto [start, count] = args.range(0, Type::string);
        return vm.make_bytes(Type::bytevector, to_utf8(text_view(args[0]).substr(start, count)));
    });
    to.define("utf8->string", 1, 3, [](Context& vm, Arguments args) {
        const auto [start, count] = args.range(0, Type::bytevector);
        return vm.make_string(std::string(byte_view(args[0]).substr(start, count)));
    });
}

}  // namespace scheme::COLLECTOR_NAMESPACE
