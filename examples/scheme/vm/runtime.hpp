// One thread's side of the heap: its roots, and the making of objects.
//
// Any object may move at any allocation. So a function here that allocates keeps the values that
// it was given in roots, and its caller must read its own values from their roots again.
#pragma once

#include <collectors/chosen.hpp>

#include "front/errors.hpp"
#include "objects.hpp"
#include "stack.hpp"
#include "tools.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

struct Parts : tc::SCHEME_PARTS {
    using Observer = scheme::Observer;
};

using Heap = ::COLLECTOR_NAMESPACE::ChosenHeap<Model, Parts>;
using Symbols = tc::WeakTable<Heap>;

class Runtime {
public:
    /// The prelude's variables of which each thread has its own.
    enum Local { current_thread, handlers, winds, bindings };

    Runtime(Heap& heap, Symbols& symbols, Mapping stack_memory, const char* name)
        : mutator(heap, name), stack(std::move(stack_memory)), symbols_(symbols) {}

    /// Abandons whatever was running.
    void reset() {
        stack.clear();
        locals[handlers] = locals[winds] = locals[bindings] = empty_list;
    }

    [[nodiscard]] Value car(Value pair) const { return mutator.load(as<Pair>(pair)->car); }
    [[nodiscard]] Value cdr(Value pair) const { return mutator.load(as<Pair>(pair)->cdr); }
    [[nodiscard]] Value slot(Value object, std::size_t index) const {
        return mutator.load(slots_of(object)[index]);
    }

    /// A zeroed object.
    Value make(Type type, std::size_t length = 0) {
        if (length > max_length) {
            throw Error("the length " + std::to_string(length) + " is too large");
        }
        const bool pointer_free = type == Type::string || type == Type::bytevector;
        void* object =
            mutator.allocate<void>(header_for(type, length), Model::size_for(type, length),
                                   {.pointer_free = pointer_free});
        return reference(object);
    }

    /// `contents` must lie in a root, such as the stack: it is read after the allocation.
    Value make_from(Type type, std::span<const Value> contents) {
        const Value object = make(type, contents.size());
        const std::span<Slot> slots =
            type == Type::closure ? captures_of(object) : slots_of(object);
        for (std::size_t i = 0; i < contents.size(); ++i) mutator.init(slots[i], contents[i]);
        return object;
    }

    Value make_closure(const Function& function, std::span<const Value> captures) {
        const Value closure = make_from(Type::closure, captures);
        as<Closure>(closure)->function = &function;
        return closure;
    }

    /// Replaces the two values on top of the stack by a pair of them.
    void cons() {
        auto* pair = mutator.allocate<Pair>(header_for(Type::pair));
        mutator.init(pair->cdr, stack.pop());
        mutator.init(pair->car, stack.pop());
        stack.push_reserved(reference(pair, pair_tag));
    }

    Value cons(Value first, Value rest) {
        stack.push(first);
        stack.push(rest);
        cons();
        return stack.pop();
    }

    /// Pops `count` values, and returns the list of them that ends in `tail`.
    Value pop_list(std::size_t count, Value tail = empty_list) {
        stack.push(tail);
        for (std::size_t i = 0; i < count; ++i) cons();
        return stack.pop();
    }

    Value make_number(Number number) {
        if (number.is_exact) return fixnum(number.integer);
        const Value flonum = make(Type::flonum);
        as<Flonum>(flonum)->real = number.real;
        return flonum;
    }

    // The text given to these three must lie outside the heap.

    Value make_string(std::string_view utf8) {
        const std::u32string text = from_utf8(utf8);
        const Value string = make(Type::string, text.size());
        std::copy(text.begin(), text.end(), characters_of(string).begin());
        return string;
    }

    Value make_bytes(Type type, std::string_view bytes) {
        const Value object = make(type, bytes.size());
        std::copy(bytes.begin(), bytes.end(), bytes_of(object).begin());
        return object;
    }

    Value intern(std::string_view name) {
        return symbols_.intern(
            mutator, std::hash<std::string_view>()(name),
            [&](Value symbol) { return byte_view(symbol) == name; },
            [&] { return make_bytes(Type::symbol, name); });
    }

    Value make_datum(const Datum& datum) {
        switch (datum.kind) {
        case Datum::Kind::boolean: return boolean(datum.number.integer != 0);
        case Datum::Kind::number: return make_number(datum.number);
        case Datum::Kind::character: return character(static_cast<char32_t>(datum.number.integer));
        case Datum::Kind::string: return make_string(datum.text);
        case Datum::Kind::symbol: return intern(datum.text);
        case Datum::Kind::bytevector: return make_bytes(Type::bytevector, datum.text);
        case Datum::Kind::list:
        case Datum::Kind::vector: break;
        }
        const std::size_t count = datum.items.size();
        for (const Syntax& item : datum.items) stack.push(make_datum(*item));
        if (datum.kind == Datum::Kind::list) {
            return pop_list(count, datum.tail ? make_datum(*datum.tail) : empty_list);
        }
        const Value vector = make_from(Type::vector, stack.last(count));
        stack.top -= count;
        return vector;
    }

    Heap::Mutator mutator;
    Stack stack;
    std::array<Value, 4> locals{false_value, empty_list, empty_list, empty_list};

private:
    Symbols& symbols_;
    Heap::RootSource roots_{mutator, [this](Heap::RootVisitor& visit) {
                                visit(stack.values());
                                visit(std::span<Value>(locals));
                            }};
};

}  // namespace scheme::COLLECTOR_NAMESPACE
