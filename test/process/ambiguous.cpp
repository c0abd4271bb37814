// Whole programs whose roots are found on their stacks.
#define AMBIGUOUS
#include <alloca.h>

#include "system_cases.hpp"

namespace process {
namespace {

[[gnu::noinline]] void collect_below(Mutator& m, std::size_t frames) {
    Link* volatile held = list(m, 3);
    static_cast<volatile char*>(alloca(64 * kib))[0] = 0;  // the rest stays uninitialised
    frames == 0 ? m.collect() : collect_below(m, frames - 1);
    EXPECT(is_list(m, held, 3));
}

CASE(stack_grows_past_the_limit_that_it_had) {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    const rlimit lowered{mib, limit.rlim_max};
    EXPECT(setrlimit(RLIMIT_STACK, &lowered) == 0);
    Heap heap;
    Mutator m(heap);
    EXPECT(setrlimit(RLIMIT_STACK, &limit) == 0);
    collect_below(m, 40);
}

[[gnu::noinline]] void churn_below(Mutator& m, std::size_t frames) {
    Link* volatile held = list(m, 1);
    churn(m, 256 * kib);
    if (frames != 0) churn_below(m, frames - 1);
    EXPECT(is_list(m, held, 1));
}

CASE(deep_stack_holds_no_room) {
    Heap heap({.max_bytes = 16 * mib});
    Mutator m(heap);
    churn_below(m, 1000);
}

CASE(stack_holds_words_that_were_never_written) {
    Heap heap({.max_bytes = 16 * mib});
    Mutator m(heap);
    collect_below(m, 2);
    const Heap::Blocked blocked(m);
    std::thread([&] {
        Mutator own(heap);
        collect_below(own, 2);
    }).join();
}

}  // namespace
}  // namespace process

int main(int count, char** arguments) {
    return process::run_case(count, arguments);
}
