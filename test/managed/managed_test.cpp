// The tests of collected classes, in one translation unit.
#include "container_tests.hpp"
