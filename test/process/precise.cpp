// Whole programs on a preset with its default parts.
#include <sys/syscall.h>

#include "construction_cases.hpp"
#include "ending_cases.hpp"
#include "memory_cases.hpp"
#include "system_cases.hpp"

namespace {
bool has_many_processors = false;
}

// As a kernel that is built for 4,096 processors would answer, with 1,500 of them allowed.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t thread, std::size_t bytes, cpu_set_t* allowed) noexcept {
    std::memset(allowed, 0, bytes);
    if (!has_many_processors)
        return syscall(SYS_sched_getaffinity, thread, bytes, allowed) < 0 ? -1 : 0;
    if (bytes < CPU_ALLOC_SIZE(4096)) return errno = EINVAL, -1;
    for (std::size_t i = 0; i < 1500; ++i) CPU_SET_S(2 * i, bytes, allowed);
    return 0;
}

namespace process {

CASE(more_than_1024_processors_are_counted) {
    has_many_processors = true;
    EXPECT(tc::SystemOs::processors() ==
           std::min<std::size_t>(1500, tc::detail::SystemLimits().group_processors()));
}

}  // namespace process

int main(int count, char** arguments) {
    return process::run_case(count, arguments);
}
