// The two example plans, under the conformance kit. It needs no test framework.
#include <cstdio>

#include <tricolor/testing.hpp>

#include "never_collect.hpp"
#include "semispace.hpp"

namespace tc = tricolor;

// [check]
template <class Plan>
bool passes(const char* name, const tc::testing::RandomTest& test = {}) {
    using Heap = tc::HeapT<tc::testing::Model, tc::TamsLiveness<>, tc::QueueTraversal<>, Plan,
                           tc::CheckedParts>;
    const tc::testing::Report report = tc::testing::check_heap<Heap>(test);
    std::printf("%s: %s\n", name, report.passed() ? "ok" : report.failure().c_str());
    return report.passed();
}

int main() {
    const bool all_pass =
        passes<example::Semispace<>>("semispace") &&
        passes<example::Semispace<>>("semispace under stress",
                                     {.operations = 100, .options = {.stress = 1}}) &&
        passes<example::NeverCollect>("never collect");
    return all_pass ? 0 : 1;
}
// [end]
