// Garbage-collected classes: derive from Collected, and have trace visit the Members.
#include <string>

#include <tricolor/managed.hpp>
namespace gc = tricolor::managed;

struct Node : gc::Collected {
    explicit Node(std::string text) : name(std::move(text)) {}
    virtual ~Node() = default;
    virtual void trace(gc::Visitor& visit) const { visit(parent, children); }

    std::string name;
    gc::WeakMember<Node> parent;
    gc::Vector<gc::Member<Node>> children;
};

int main() {
    gc::Heap heap;  // takes HeapOptions, and attaches this thread
    const gc::Persistent<Node> root = gc::make<Node>("html");
    Node* body = gc::make<Node>("body");  // a plain pointer on the stack is a root
    body->parent = root;
    root->children.push_back(body);
    heap.collect();  // on return, the destructors of what it found dead have run
    return root->children[0]->name == "body" ? 0 : 1;
}
