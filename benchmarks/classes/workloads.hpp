// Workloads as ordinary classes, written once for three ways of managing them. The first five do
// what those of ../workloads.hpp do, and give the same checksums.
#pragma once

#include <string>
#include <utility>

#include "../workloads.hpp"

namespace classes {

using workloads::Random;
using workloads::Stalls;

// `G` offers:
//   Object<T>              the base of a class T, which has trace(visit)
//   Field<T>, Back<T>      a field; and one that closes a cycle, which lock() reads
//   Local<T>, raw(pointer) a pointer on the stack that keeps its object; and one that need not
//   Array<T>(count)        so many fields, on the stack
//   make<T>(arguments...)
//   Words, make_words(count), words(pointer)   an object of just so many numbers
template <class G>
struct Workloads {
    template <class T>
    using Object = typename G::template Object<T>;
    template <class T>
    using Field = typename G::template Field<T>;
    template <class T>
    using Back = typename G::template Back<T>;
    template <class T>
    using Local = typename G::template Local<T>;
    template <class T>
    using Array = typename G::template Array<T>;
    using Words = typename G::Words;

    struct Tree : Object<Tree> {
        Tree() = default;
        Tree(Local<Tree> smaller, Local<Tree> larger)
            : left(std::move(smaller)), right(std::move(larger)) {}
        void trace(auto& visit) const { visit(left, right); }

        Field<Tree> left, right;
    };

    static Local<Tree> build_tree(int depth, Stalls& stalls) {
        if (depth == 0) return G::template make<Tree>();
        if (depth == 8) stalls.tick();
        Local<Tree> left = build_tree(depth - 1, stalls);
        Local<Tree> right = build_tree(depth - 1, stalls);
        return G::template make<Tree>(std::move(left), std::move(right));
    }

    static std::uint64_t count_tree(const Tree* node, int depth, Stalls& stalls) {
        if (depth == 8) stalls.tick();
        const Tree* left = G::raw(node->left);
        if (left == nullptr) return 1;
        return 1 + count_tree(left, depth - 1, stalls) +
               count_tree(G::raw(node->right), depth - 1, stalls);
    }

    static std::uint64_t trees(Stalls& stalls) {
        const Local<Tree> kept = build_tree(21, stalls);
        stalls = {};
        stalls.start();
        std::uint64_t sum = 0;
        for (int depth = 4; depth <= 20; depth += 4) {
            for (std::uint64_t i = 0; i < std::uint64_t{1} << (25 - depth); ++i) {
                sum += count_tree(G::raw(build_tree(depth, stalls)), depth, stalls);
                if (i % 16 == 0) stalls.tick();
            }
        }
        stalls.tick();
        Stalls untimed;
        return sum + count_tree(G::raw(kept), 21, untimed);
    }

    struct Splay : Object<Splay> {
        Splay(std::uint64_t own_key, Local<Tree> load) : payload(std::move(load)), key(own_key) {}
        void trace(auto& visit) const { visit(sides[0], sides[1], payload); }

        std::array<Field<Splay>, 2> sides;
        Field<Tree> payload;
        std::uint64_t key;
    };

    static Local<Splay> splay_to(Local<Splay> node, Splay& scratch, std::uint64_t key) {
        std::array<Splay*, 2> tail{&scratch, &scratch};
        scratch.sides[0] = scratch.sides[1] = nullptr;
        while (node->key != key) {
            const std::size_t side = key > node->key ? 1 : 0;
            Local<Splay> child = node->sides[side];
            if (!child) break;
            if (child->key != key && (key > child->key ? 1U : 0U) == side) {
                node->sides[side] = child->sides[1 - side];
                child->sides[1 - side] = std::move(node);
                node = std::move(child);
                child = node->sides[side];
                if (!child) break;
            }
            std::exchange(tail[side], G::raw(node))->sides[side] = node;
            node = std::move(child);
        }
        tail[1]->sides[1] = node->sides[0];
        tail[0]->sides[0] = node->sides[1];
        node->sides[0] = scratch.sides[1];
        node->sides[1] = scratch.sides[0];
        return node;
    }

    static std::uint64_t splay(Stalls& stalls) {
        Random random(1);
        const Local<Splay> scratch = G::template make<Splay>(0U, nullptr);
        Local<Splay> root = G::template make<Splay>(0U, nullptr);
        const auto insert = [&] {
            const std::uint64_t key = (random.next() >> 2) + 1;
            Local<Splay> node = G::template make<Splay>(key, build_tree(5, stalls));
            const Local<Splay> top = splay_to(root, *scratch, key);
            const std::size_t side = key > top->key ? 1 : 0;
            node->sides[1 - side] = top;
            node->sides[side] = top->sides[side];
            top->sides[side] = nullptr;
            root = std::move(node);
        };
        for (int i = 0; i < 100'000; ++i) insert();
        stalls.start();
        std::uint64_t sum = 0;
        for (int i = 0; i < 1'500'000; ++i) {
            insert();
            const Local<Splay> victim = splay_to(root, *scratch, (random.next() >> 2) + 1);
            sum += victim->key + (victim->payload ? 1 : 0);
            root = victim->sides[1];
            if (victim->sides[0]) {
                root = splay_to(victim->sides[0], *scratch, ~std::uint64_t{0} >> 1);
                root->sides[1] = victim->sides[1];
            }
            if (i % 4 == 0) stalls.tick();
        }
        stalls.tick();
        return sum;
    }

    static std::uint64_t ring(Stalls& stalls) {
        const std::size_t slots = 160'000;
        Array<Words> window(slots);
        std::uint64_t sum = 0;
        for (std::uint64_t id = 1; id <= slots + 6'000'000; ++id) {
            if (id == slots + 1) stalls.start();
            Local<Words> message = G::make_words(128);
            for (std::size_t i = 0; i < 128; ++i) G::words(message)[i] = id + i;
            if (window[id % slots]) sum += G::words(window[id % slots])[127];
            window[id % slots] = std::move(message);
            if (id > slots && id % 32 == 0) stalls.tick();
        }
        stalls.tick();
        return sum;
    }

    struct Cell : Object<Cell> {
        Cell(Local<Cell> rest, std::uint64_t number) : next(std::move(rest)), value(number) {}
        void trace(auto& visit) const { visit(next); }

        Field<Cell> next;
        std::uint64_t value;
    };

    static std::uint64_t temporaries(std::uint64_t value, unsigned cells) {
        Local<Cell> list = nullptr;
        for (unsigned i = 0; i < cells; ++i)
            list = G::template make<Cell>(std::move(list), value + i);
        std::uint64_t sum = 0;
        for (const Cell* cell = G::raw(list); cell != nullptr; cell = G::raw(cell->next))
            sum += cell->value;
        return sum;
    }

    struct Entry : Object<Entry> {
        Entry(Local<Entry> rest, std::uint64_t own_key) : next(std::move(rest)), key(own_key) {}
        void trace(auto& visit) const { visit(next, value); }

        Field<Entry> next;
        Field<Words> value;
        std::uint64_t key;
    };

    static std::uint64_t cache(Stalls& stalls) {
        Random random(1);
        const std::uint32_t keys = 1'250'000;
        const std::uint32_t buckets = 1'000'003;
        Array<Entry> table(buckets);
        const auto find = [&](std::uint32_t key) {
            Entry* entry = G::raw(table[key % buckets]);
            while (entry->key != key) entry = G::raw(entry->next);
            return entry;
        };
        const auto put = [&](std::uint32_t key) {
            const std::uint32_t count = 4 + random.below(13);
            Local<Words> value = G::make_words(count);
            std::fill_n(G::words(value), count, key + count);
            find(key)->value = std::move(value);
        };
        for (std::uint32_t key = 0; key < keys; ++key) {
            table[key % buckets] = G::template make<Entry>(table[key % buckets], key);
            put(key);
        }
        stalls.start();
        std::uint64_t sum = 0;
        for (int i = 0; i < 12'000'000; ++i) {
            const std::uint32_t key = random.below(i % 4 == 0 ? keys : keys / 100);
            if (random.below(5) == 0) put(key);
            sum += temporaries(G::words(find(key)->value)[3], 16);
            if (i % 32 == 0) stalls.tick();
        }
        stalls.tick();
        return sum;
    }

    struct Vertex : Object<Vertex> {
        explicit Vertex(std::uint64_t number) : id(number) {}
        void trace(auto& visit) const { visit(edges[0], edges[1], edges[2], edges[3], label); }

        std::array<Field<Vertex>, 4> edges;  // with counted pointers, their cycles are never freed
        Field<Words> label;
        std::uint64_t id;
    };

    static std::uint64_t graph(Stalls& stalls) {
        Random random(1);
        const std::uint32_t count = 1'800'000;
        Array<Vertex> index(count);
        for (std::uint32_t i = 0; i < count; ++i) index[i] = G::template make<Vertex>(i);
        for (std::uint32_t i = 0; i < count; ++i) {
            for (Field<Vertex>& edge : index[i]->edges) edge = index[random.below(count)];
        }
        stalls.start();
        std::uint64_t sum = 0;
        for (std::uint32_t i = 0; i < 5'000'000; ++i) {
            Local<Words> label = G::make_words(2);
            G::words(label)[0] = i;
            Vertex& vertex = *index[random.below(count)];
            Local<Vertex> other = index[random.below(count)];
            if (vertex.label) sum += G::words(vertex.label)[0];
            vertex.label = std::move(label);
            Field<Vertex>& edge = vertex.edges[random.below(4)];
            sum += edge->id;
            edge = std::move(other);
            sum += temporaries(i, 24);
            if (i % 16 == 0) stalls.tick();
        }
        stalls.tick();
        return sum;
    }

    struct Style : Object<Style> {
        Style(const Style* inherited, std::uint32_t own) {
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] = (inherited != nullptr ? inherited->values[i] / 2 : 0) + own;
        }
        void trace(auto& /*visit*/) const {}

        std::array<std::uint32_t, 12> values{};
    };

    struct Element;

    struct Listener : Object<Listener> {
        Listener(const Local<Element>& own, Local<Listener> rest)
            : target(own), next(std::move(rest)) {}
        void trace(auto& visit) const { visit(target, next); }

        Back<Element> target;
        Field<Listener> next;
    };

    struct Element : Object<Element> {
        explicit Element(std::string content) : text(std::move(content)) {}
        virtual ~Element() = default;
        virtual std::uint32_t weight() const { return static_cast<std::uint32_t>(text.size()); }
        void trace(auto& visit) const {
            visit(parent, first_child, next_sibling, style, listeners);
        }

        std::string text;
        Back<Element> parent;
        Field<Element> first_child, next_sibling;
        Field<Style> style;
        Field<Listener> listeners;
    };

    static void adopt(const Local<Element>& parent, Local<Element> child) {
        child->parent = parent;
        child->next_sibling = parent->first_child;
        parent->first_child = std::move(child);
    }

    static Local<Element> build_section(int depth, Random& random) {
        Local<Element> element =
            G::template make<Element>(std::string(depth == 0 ? random.below(24) : 3, 'x'));
        for (int i = 0; depth != 0 && i < 5; ++i) adopt(element, build_section(depth - 1, random));
        if (random.below(4) == 0)
            element->listeners = G::template make<Listener>(element, element->listeners);
        return element;
    }

    static std::uint64_t restyle(Element& element, const Style* inherited) {
        element.style = G::template make<Style>(inherited, element.weight());
        std::uint64_t sum = element.style->values[3];
        for (Element* child = G::raw(element.first_child); child != nullptr;
             child = G::raw(child->next_sibling))
            sum += restyle(*child, G::raw(element.style));
        return sum;
    }

    /// An event goes from the first leaf up to the section, and the listeners change their targets.
    static std::uint64_t dispatch(Local<Element> element) {
        while (element->first_child) element = element->first_child;
        std::uint64_t calls = 0;
        for (; element; element = G::lock(element->parent)) {
            for (const Listener* one = G::raw(element->listeners); one != nullptr;
                 one = G::raw(one->next))
                G::lock(one->target)->text = std::to_string(++calls);
        }
        return calls;
    }

    static std::uint64_t dom(Stalls& stalls) {
        Random random(1);
        const std::uint32_t count = 5000;
        Array<Element> sections(count);
        std::uint64_t sum = 0;
        for (std::uint32_t i = 0; i < count + 40'000; ++i) {
            if (i == count) stalls.start();
            const std::uint32_t replaced =
                i < count ? i : random.below(i % 4 == 0 ? count : count / 50);
            sections[replaced] = build_section(3, random);
            sum += restyle(*sections[replaced], nullptr);
            if (i < count) continue;
            const Local<Element> from = sections[random.below(count)];
            if (Local<Element> moved = from->first_child) {
                from->first_child = moved->next_sibling;
                adopt(sections[replaced], std::move(moved));
            }
            sum += restyle(*from, nullptr) + dispatch(sections[replaced]);
            stalls.tick();
        }
        return sum;
    }
};

}  // namespace classes
