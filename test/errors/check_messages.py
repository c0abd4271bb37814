"""Makes one mistake at a time in a small program, and checks what the compiler says.

usage: check_messages.py CHECKOUT COMPILER...
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MAX_LINES = 20
MAX_BYTES = 4000
# A second one can follow from a deleted function, or from not knowing what a Value is.
MAX_ERRORS = 2
# Later versions of g++ quote the source at each step of an instantiation.
CONTEXT = re.compile(r"(In file included| +) from | +\d* \|")

POINTERS = "using Pointers = tc::PlainPointers<Node>;"
ENCODING = "using Encoding = Pointers;"
HEAP = "using Heap = tc::G1Heap<Model>;"
VISIT = "visit(node->right);"
COLLECT = "mutator.collect();"

VALUE = "using Value = Node*;"
WIDE_VALUE = "struct Value { long a, b; Value(Node*); operator Node*(); Node* operator->(); };"
ADDRESS_OF = "static void* address_of(Node*);"
WITH_ADDRESS = "static Node* with_address(Node*, void*);"


class Case(NamedTuple):
    name: str
    edits: dict[str, str]
    message: str
    # A deleted function can have no message, but compilers quote the line that deletes it.
    is_quoted: bool = False
    # The operation that a concept misses, which the notes after the message have to name.
    missing: str = ""


def encoding(*members: str) -> dict[str, str]:
    return {POINTERS: f"struct Pointers {{ {' '.join(members)} }};"}


def model(member: str) -> dict[str, str]:
    return {ENCODING: f"{ENCODING} {member}"}


def policies(arguments: str, before: str = "") -> dict[str, str]:
    return {HEAP: f"{before} using Heap = tc::HeapT<Model, {arguments}>;"}


def parts(definition: str) -> dict[str, str]:
    return {HEAP: f"struct Parts {definition}; using Heap = tc::G1Heap<Model, Parts>;"}


def lacking(part: str, parameter: str, arguments: str, operation: str) -> Case:
    """A class that is derived from the toolkit's own, and hides one of its operations."""
    base = f"tc::{part}T<{arguments}, O>"
    return Case(f"a {part} without {operation}",
                parts(f": tc::DefaultParts {{ template <{parameter and parameter + ','} class O>"
                      f" struct {part} : {base} {{ using {base}::{part}T;"
                      f" void {operation}() = delete; }}; }}"),
                f"does not meet tricolor::{part}Part", missing=operation + "(")


def allocating(definition: str) -> dict[str, str]:
    return {COLLECT: f"{definition} T* made = mutator.allocate<T>(0);"}


SIZE = "the model needs std::size_t size("
TRACE = "the model needs template <class Visitor> void trace("
FIELD = "trace() may visit only a Slot"
ALIGNMENT = "alignment must be a static constant, 8 or 16"
HASH_MASK = "hash_mask must be a static constant of adjacent bits"
LIVENESS = "must be a liveness policy"
TRAVERSAL = "must be a traversal policy"
RECLAMATION = "must be a reclamation policy"
COPY = "use a Mutator's load and store"
HEADER_FIRST = "must start with a tricolor::Header"
CONSTRUCT = "use construct<T>(header, arguments...)"

CASES = [
    Case("no Encoding", {ENCODING: ""}, "the model needs a public member type Encoding"),
    Case("a wide Value", encoding(WIDE_VALUE), "Value of at most 8 bytes"),
    Case("no address_of", encoding(VALUE, WITH_ADDRESS), "needs static void* address_of("),
    Case("no with_address", encoding(VALUE, ADDRESS_OF), "needs static Value with_address("),
    Case("no decode", encoding(VALUE, ADDRESS_OF, WITH_ADDRESS, "using Stored = unsigned;"),
         "needs static Value decode("),
    Case("no max_heap_bytes",
         encoding(VALUE, ADDRESS_OF, WITH_ADDRESS, "using Stored = unsigned;",
                  "static Value decode(Stored, void*);", "static Stored encode(Value, void*);"),
         "and static max_heap_bytes"),
    Case("no size", {"size(const": "bytes(const"}, SIZE),
    Case("size of a Node", {"size(const void*": "size(const Node*"}, SIZE),
    Case("size that is not const", {"static std::size_t size": "std::size_t size"}, SIZE),
    Case("no trace", {"void trace(": "void scan("}, TRACE),
    Case("visiting a number", {VISIT: "visit(node->key);"}, FIELD),
    Case("visiting a slot's address", {VISIT: "visit(&node->right);"}, FIELD),
    Case("visiting a span of numbers", {VISIT: "visit(std::span(&node->key, 1));"}, FIELD),
    Case("alignment of 4", model("static constexpr std::size_t alignment = 4;"), ALIGNMENT),
    Case("alignment that is not static", model("std::size_t alignment = 16;"), ALIGNMENT),
    Case("alignment below the encoding's",
         {POINTERS: "using Pointers = tc::CompressedPointers<Node, 16>;"},
         "the encoding needs a larger alignment"),
    Case("a hash in the low bits", model("static constexpr unsigned hash_mask = 0xff;"), HASH_MASK),
    Case("a hash with a gap", model("static constexpr unsigned hash_mask = 0xf0f0;"), HASH_MASK),
    Case("traversal first", policies("tc::QueueTraversal<>, tc::CardLiveness<>"), LIVENESS),
    Case("reclamation second", policies("tc::CardLiveness<>, tc::Sweep<>"), TRAVERSAL),
    Case("liveness third",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, tc::TamsLiveness<>"), RECLAMATION),
    Case("no liveness policy", policies("int"), LIVENESS),
    Case("no traversal policy", policies("tc::CardLiveness<>, Node"), TRAVERSAL),
    Case("no reclamation policy",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, tc::CheckedParts"), RECLAMATION),
    Case("no refinement policy",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, tc::PausedEvacuation<int>"),
         RECLAMATION),
    Case("updating before forwarding",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, "
                  "tc::ConcurrentEvacuation<tc::FoldedUpdating>"), RECLAMATION),
    Case("Parts from scratch", parts("{ static constexpr bool checked = true; }"),
         "must derive from tricolor::DefaultParts"),
    Case("an empty OS layer", parts(": tc::DefaultParts { struct Os {}; }"),
         "does not meet tricolor::OsLayer"),
    Case("an observer that cannot be made",
         parts(": tc::DefaultParts { struct Observer { Observer(int); }; }"),
         "Parts::Observer must be constructible"),
    Case("an empty Record",
         policies("Own", "struct Own { template <class, class> struct Record {}; };"),
         "does not meet tricolor::LivenessRecord"),
    Case("a frontier without take",
         policies("tc::CardLiveness<>, Own", "struct Own : tc::QueueTraversal<> {"
                  " template <class, class> struct Frontier : tc::NoFrontier {"
                  " using NoFrontier::NoFrontier; void take() = delete; }; };"),
         "does not meet tricolor::TraversalPolicy", missing="take("),
    Case("a plan without make_plan",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, Own",
                  "struct Own { using Spaces = tc::engine::MovingSpaces<>;"
                  " using Barrier = tc::engine::Barriers<>; };"),
         "does not meet tricolor::ReclamationPolicy", missing="make_plan"),
    Case("a plan without a barrier",
         policies("tc::CardLiveness<>, tc::QueueTraversal<>, Own",
                  "struct Own { using Spaces = tc::engine::MovingSpaces<>; };"),
         "does not meet tricolor::ReclamationPolicy", missing="Barrier"),
    lacking("MarkBitmap", "std::size_t N", "N", "find_marked"),
    lacking("TaskQueueSet", "class Task", "Task, 64", "steal"),
    lacking("SATBQueueSet", "", "8, 8", "consume"),
    lacking("RefProcessor", "class E", "E, 8", "register_finalizer"),
    Case("a trigger without is_due",
         parts(": tc::DefaultParts { struct Trigger { Trigger(tc::TriggerSetup); }; }"),
         "does not meet tricolor::TriggerPolicy", missing="is_due"),
    Case("sizing without room_after", parts(": tc::DefaultParts { struct Sizing {}; }"),
         "does not meet tricolor::SizingPolicy", missing="room_after"),
    Case("a choice without priority", parts(": tc::DefaultParts { struct RegionChoice {}; }"),
         "does not meet tricolor::RegionChoicePolicy", missing="priority"),
    Case("loading a phantom slot",
         {"long key;": "tc::WeakSlot<Pointers, tc::Strength::phantom> ghost;",
          COLLECT: "(void)mutator.load(child->ghost);"}, "a phantom slot cannot be loaded"),
    Case("an object with a vtable", allocating("struct T : Node { virtual void f(); };"),
         "cannot have virtual functions"),
    Case("a Header that is not first", allocating("struct T { long id; tc::Header header; };"),
         HEADER_FIRST),
    Case("a base before the Header", allocating("struct B { long id; }; struct T : B, Node {};"),
         HEADER_FIRST),
    Case("a virtual base", allocating("struct T : virtual Node {};"), HEADER_FIRST),
    Case("a constructor that was not run", allocating("struct T : Node { T(int) {} };"), CONSTRUCT),
    Case("placement new on a finished object",
         {COLLECT: "new (mutator.allocate<Node>(0)) Node();"}, CONSTRUCT),
    Case("copying a slot", {COLLECT: "auto copy = child->left;"}, COPY, is_quoted=True),
    Case("assigning a slot", {COLLECT: "child->left = child->right;"}, COPY, is_quoted=True),
]


BODY = "body->parent = root;"
TRACE = "virtual void trace(gc::Visitor& visit) const { visit(parent, children); }"
CLASS_CASES = [
    Case("new of a collected class", {BODY: 'new Node("");'}, "use gc::make", is_quoted=True),
    Case("a missing trace", {TRACE: ""}, "needs a public `void trace"),
    Case("making what is not collected", {BODY: "gc::make<std::string>();"},
         "derives from gc::Collected"),
    Case("a Member of what is not collected", {BODY: "gc::Member<std::string> text;"},
         "must point to a class that derives"),
    Case("visiting a plain pointer", {"visit(parent, children)": "visit(parent.get())"},
         "trace can visit only"),
    Case("a Vector of plain pointers", {BODY: "gc::Vector<Node*>().push_back(body);"},
         "through a Member"),
]
PROGRAMS = [("minimal.cpp", "#include <tricolor/tricolor.hpp>", CASES),
            ("classes.cpp", "#include <tricolor/managed.hpp>", CLASS_CASES)]


def edited(program: str, edits: dict[str, str]) -> str:
    for old, new in edits.items():
        if program.count(old) != 1:
            raise ValueError(f"the program must contain {old!r} exactly once")
        program = program.replace(old, new)
    return program


def fault(case: Case, output: str) -> str | None:
    lines = [line for line in output.splitlines() if not CONTEXT.match(line)]
    errors = [line for line in lines if "error: " in line]
    if not errors:
        return "it compiled"
    if case.message not in (output if case.is_quoted else errors[0]):
        return f"the first error does not say {case.message!r}"
    if not any(case.missing in line for line in lines[lines.index(errors[0]):]):
        return f"it does not name {case.missing!r}"
    if len(errors) > MAX_ERRORS or len(lines) > MAX_LINES or len(output) > MAX_BYTES:
        return f"too long: {len(errors)} errors, {len(lines)} lines, {len(output)} bytes"
    return None


def count_faults(checkout: Path, compiler: list[str], folder: Path, source: str, include: str,
                 cases: list[Case]) -> int:
    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*compiler, "-std=c++20", "-I.", *arguments],
                              cwd=folder, env={**os.environ, "LC_ALL": "C"}, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def check(program: str) -> subprocess.CompletedProcess[str]:
        (folder / "main.cpp").write_text(program)
        return run("-fsyntax-only", "-include", "all.hpp", "main.cpp")

    # Through a link, so that the length of the output does not depend on where the checkout is.
    (folder / "tricolor").symlink_to(checkout / "include" / "tricolor")
    (folder / "all.hpp").write_text(include + "\n")
    program = edited((checkout / "examples/small" / source).read_text(), {include: ""})
    for result in run("-c", "-x", "c++-header", "all.hpp", "-o", "all.hpp.gch"), check(program):
        if result.returncode != 0:
            print(f"The program does not compile even without a mistake:\n{result.stdout}")
            return 1

    faults = 0
    for case in cases:
        output = check(edited(program, case.edits)).stdout
        if found := fault(case, output):
            print(f"FAILED {case.name}: {found}\n{output[:2 * MAX_BYTES]}")
            faults += 1
        else:
            print(f"ok {case.name}: {len(output.splitlines())} lines, {len(output)} bytes")
    return faults


def main() -> int:
    faults = 0
    for program in PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            faults += count_faults(Path(sys.argv[1]).resolve(), sys.argv[2:], Path(folder),
                                   *program)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
