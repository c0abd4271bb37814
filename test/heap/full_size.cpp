// The large scenarios at their full size, on an optimised heap with no checks.
#include "resident_tests.hpp"
#include "scale_tests.hpp"
