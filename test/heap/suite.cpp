// Every heap test in one translation unit, so that each variant of the heap is compiled only once.
#include "access_tests.hpp"
#include "allocation_tests.hpp"
#include "container_tests.hpp"
#include "deep_stack_tests.hpp"
#include "executor_tests.hpp"
#include "experiment_tests.hpp"
#include "fiber_tests.hpp"

#include "load_tests.hpp"
#include "log_tests.hpp"
#include "marking_tests.hpp"
#include "memory_tests.hpp"
#include "misuse_tests.hpp"
#include "reference_tests.hpp"
#include "root_tests.hpp"
#include "scale_tests.hpp"
#include "scope_tests.hpp"
#include "shadow_tests.hpp"
#include "sizing_tests.hpp"
#include "thread_tests.hpp"
#include "young_cycle_tests.hpp"

#ifndef _WIN32
#include "fork_tests.hpp"
#endif
#ifdef __linux__
#include "linux_tests.hpp"
#endif

#ifdef VARIANT_PAUSED
#include "generation_tests.hpp"
#include "pause_work_tests.hpp"
#elif defined(VARIANT_CONCURRENT)
#include "relocation_tests.hpp"
#endif
