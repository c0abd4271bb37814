// The tools' tests are one translation unit, so that the heap and the JSON library compile once.
#include "json_log_tests.hpp"
#include "snapshot_tests.hpp"
#include "timeline_tests.hpp"
#include "why_alive_tests.hpp"
