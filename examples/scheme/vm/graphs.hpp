// Comparing and printing data of any depth, with or without cycles. Nothing here is a safepoint.
#pragma once

#include <array>
#include <unordered_map>

#include "runtime.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

struct IdentityHash {
    Heap::Mutator* mutator;
    std::size_t operator()(Value value) const {
        return static_cast<std::size_t>(mutator->identity_hash(value));
    }
};

/// Its keys are not roots, so it must not outlive the next safepoint.
template <class Mapped>
using IdentityMap = std::unordered_map<Value, Mapped, IdentityHash>;

inline std::size_t child_count(Value value) {
    if (is_pair(value)) return 2;
    return is(value, Type::vector) ? length_of(value) : 0;
}

inline Value child(const Runtime& vm, Value parent, std::size_t index) {
    if (!is_pair(parent)) return vm.slot(parent, index);
    return index == 0 ? vm.car(parent) : vm.cdr(parent);
}

/// Whether they are equal, supposing that their children are.
inline bool is_alike(Value a, Value b) {
    if (tag_of(a) != object_tag || !is(b, type_of(a))) return is_pair(a) && is_pair(b);
    switch (type_of(a)) {
    case Type::vector: return length_of(a) == length_of(b);
    case Type::string: return text_view(a) == text_view(b);
    case Type::bytevector: return byte_view(a) == byte_view(b);
    default: return is_eqv(a, b);
    }
}

/// A comparison that runs long starts to merge what it has compared into classes, and so ends.
inline bool is_equal(Runtime& vm, Value first, Value second) {
    constexpr std::size_t steps_before_merging = 1 << 20;
    if (child_count(first) == 0) return first == second || is_alike(first, second);
    IdentityMap<Value> parents(0, {&vm.mutator});
    const auto class_of = [&](Value value) {
        for (auto link = parents.find(value); link != parents.end(); link = parents.find(value)) {
            if (const auto next = parents.find(link->second); next != parents.end()) {
                link->second = next->second;
            }
            value = link->second;
        }
        return value;
    };
    std::vector<std::pair<Value, Value>> pending{{first, second}};
    for (std::size_t steps = 0; !pending.empty(); ++steps) {
        const auto [a, b] = pending.back();
        pending.pop_back();
        if (a == b) continue;
        if (!is_alike(a, b)) return false;
        steps += child_count(a);
        if (steps > steps_before_merging) {
            if (class_of(a) == class_of(b)) continue;
            parents.emplace(class_of(a), class_of(b));
        }
        for (std::size_t i = child_count(a); i-- != 0;) {
            pending.emplace_back(child(vm, a, i), child(vm, b, i));
        }
    }
    return true;
}

/// It prints a copy of the edges, so that a cycle that another thread closes meanwhile is not
/// missed.
class Printer {
public:
    /// The first two label only cycles.
    enum class Style { display, write, write_shared };

    /// Stops soon after `limit` bytes.
    static std::string print(Runtime& vm, Value value, Style style, std::size_t limit = SIZE_MAX) {
        Printer printer(vm, style);
        if (child_count(value) != 0) printer.find_labels(value);
        printer.begin(value);
        while (!printer.open_.empty() && printer.text_.size() < limit) printer.advance();
        return printer.open_.empty() ? printer.text_ : printer.text_ + "...";
    }

private:
    struct Node {
        std::size_t first_child = 0;  // in `children_`
        bool is_ancestor = true;
        bool needs_label = false;
        std::optional<std::size_t> label;
    };
    struct Cursor {
        Value parent;
        Node* node;
        std::size_t next = 0;
    };

    Printer(Runtime& vm, Style style) : vm_(vm), style_(style), nodes_(0, {&vm.mutator}) {}

    Cursor copy_children(Value parent, Node& node) {
        node.first_child = children_.size();
        for (std::size_t i = 0; i < child_count(parent); ++i) {
            children_.push_back(child(vm_, parent, i));
        }
        return {parent, &node};
    }

    [[nodiscard]] Value child_at(const Cursor& cursor) const {
        return children_[cursor.node->first_child + cursor.next];
    }

    void find_labels(Value root) {
        std::vector<Cursor> path{copy_children(root, nodes_[root])};
        while (!path.empty()) {
            Cursor& cursor = path.back();
            if (cursor.next == child_count(cursor.parent)) {
                cursor.node->is_ancestor = false;
                path.pop_back();
                continue;
            }
            const Value value = child_at(cursor);
            ++cursor.next;
            if (child_count(value) == 0) continue;
            const auto [entry, is_new] = nodes_.try_emplace(value);
            if (is_new) {
                path.push_back(copy_children(value, entry->second));
            } else if (entry->second.is_ancestor || style_ == Style::write_shared) {
                entry->second.needs_label = true;
            }
        }
    }

    void begin(Value value) {
        if (child_count(value) == 0) {
            text_ += atom(value);
            return;
        }
        Node& node = nodes_.at(value);
        if (node.needs_label) {
            const bool is_first = !node.label;
            if (is_first) node.label = labels_++;
            text_ += "#" + std::to_string(*node.label) + (is_first ? "=" : "#");
            if (!is_first) return;
        }
        text_ += is_pair(value) ? "(" : "#(";
        open_.push_back({value, &node});
    }

    void advance() {
        Cursor& cursor = open_.back();
        const bool at_cdr = is_pair(cursor.parent) && cursor.next == 1;
        if (cursor.next == child_count(cursor.parent) ||
            (at_cdr && child_at(cursor) == empty_list)) {
            text_ += ')';
            open_.pop_back();
            return;
        }
        if (cursor.next != 0) text_ += ' ';
        const Value value = child_at(cursor);
        ++cursor.next;
        if (at_cdr && is_pair(value)) {
            if (Node& rest = nodes_.at(value); !rest.needs_label) {
                cursor = {value, &rest};
                return;
            }
        }
        if (at_cdr) text_ += ". ";
        begin(value);
    }

    [[nodiscard]] std::string atom(Value value) const {
        static constexpr std::array constants{"#f",     "#t",           "()", "#<unspecified>",
                                              "#<eof>", "#<unassigned>"};
        if (is_number(value)) return format_number(number_of(value), 10);
        if (is(value, Immediate::constant)) return constants.at(payload_of(value));
        if (is(value, Immediate::builtin)) return "#<procedure>";
        if (!is(value, Immediate::character)) return object(value);
        const char32_t code = payload_of(value);
        return style_ == Style::display ? to_utf8({&code, 1}) : write_character(code);
    }

    [[nodiscard]] std::string object(Value value) const {
        const bool is_plain = style_ == Style::display;
        switch (type_of(value)) {
        case Type::string:
            return is_plain ? to_utf8(text_view(value)) : write_string(to_utf8(text_view(value)));
        case Type::symbol:
            return is_plain ? std::string(byte_view(value)) : write_symbol(byte_view(value));
        case Type::bytevector: return bytevector(value);
        case Type::vector: return "#()";
        case Type::closure: return "#<procedure " + as<Closure>(value)->function->name + ">";
        case Type::record: return "#<" + record_name(vm_.slot(value, 0)) + ">";
        case Type::port: return "#<port>";
        case Type::weak_box: return "#<weak-box>";
        case Type::ephemeron: return "#<ephemeron>";
        default: return "#<weak-hash-table>";
        }
    }

    [[nodiscard]] std::string record_name(Value type) const {
        return type == false_value ? "record-type" : std::string(byte_view(vm_.slot(type, 1)));
    }

    static std::string bytevector(Value value) {
        std::string text;
        for (const char byte : bytes_of(value)) {
            text += (text.empty() ? "" : " ") + std::to_string(static_cast<unsigned char>(byte));
        }
        return "#u8(" + text + ")";
    }

    Runtime& vm_;
    Style style_;
    IdentityMap<Node> nodes_;
    std::vector<Value> children_;
    std::vector<Cursor> open_;
    std::size_t labels_ = 0;
    std::string text_;
};

}  // namespace scheme::COLLECTOR_NAMESPACE
