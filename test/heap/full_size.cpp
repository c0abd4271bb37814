// The large scenarios at their full size, on an optimised heap with no checks.
#include "load_tests.hpp"
#include "resident_tests.hpp"
#include "scale_tests.hpp"
