// Runs the tests in C.
#include "c_heap.hpp"

namespace test {

TEST_CASE("a program in C uses every function") {
    check_passed(test_interface());
}

TEST_CASE("the description is enough to run the fast paths") {
    check_passed(test_description());
}

TEST_CASE("random programs in C lose nothing, and keep nothing") {
    soak(4, [](std::uint64_t run_seed) { return race_in_c(run_seed, 3000, on_threads); });
}

}  // namespace test
