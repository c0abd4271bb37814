// A document tree whose elements have listeners. Nothing breaks their cycles, and all is freed.
#include <iostream>
#include <string>

#include <tricolor/managed.hpp>
namespace gc = tricolor::managed;

/// An interface, which a `Member` can point to.
class EventTarget : public gc::Mixin {
public:
    virtual ~EventTarget() = default;
    void trace(gc::Visitor& visit) const { visit(listeners_); }

    void listen(const std::string& type, const gc::Function<void()>& listener) {
        listeners_[type].push_back(listener);
    }

    /// The event bubbles up.
    void dispatch(const std::string& type) {
        for (EventTarget* target = this; target != nullptr; target = target->outer()) {
            for (const auto& listener : target->listeners_[type]) listener();
        }
    }

private:
    virtual EventTarget* outer() = 0;

    gc::HashMap<std::string, gc::Vector<gc::Function<void()>>> listeners_;
};

class Element : public gc::Collected, public EventTarget {
public:
    static inline int alive = 0;

    explicit Element(std::string name) : tag(std::move(name)) { ++alive; }
    ~Element() override { --alive; }

    void trace(gc::Visitor& visit) const {
        EventTarget::trace(visit);
        visit(parent_, children_);
    }

    Element* append(std::string name) {
        children_.push_back(gc::make<Element>(std::move(name)));
        children_.back()->parent_ = this;
        return children_.back();
    }

    void remove() {
        gc::erase(parent_->children_, this);
        parent_ = nullptr;
    }

    std::string tag;

private:
    EventTarget* outer() override { return parent_; }

    gc::Member<Element> parent_;
    gc::Vector<gc::Member<Element>> children_;
};

int main() {  // NOLINT(bugprone-exception-escape)
    gc::Heap heap;
    Element* body = gc::make<Element>("body");
    gc::HashMap<gc::WeakMember<Element>, int> clicks;  // an entry goes with its element

    for (int i = 0; i < 20'000; ++i) {
        Element* dialog = body->append("dialog");
        Element* button = dialog->append("button");
        button->listen("click", [button, &clicks] { ++clicks[button]; });
        dialog->listen("click", [dialog] { dialog->remove(); });
        button->dispatch("click");
    }
    heap.collect();
    std::cout << Element::alive << " elements are left, in the " << body->tag
              << " or on the stack\n";
    return Element::alive < 20 && clicks.size() < 10 ? 0 : 1;
}
