// The toolkit's own declarations beside Microsoft's, jobs, and the registers of a call.
#include <windows.h>

#include <thread>

#include <tricolor/tricolor.hpp>

#include "../support/harness.hpp"
#include "../support/objects.hpp"

namespace {

namespace tc = tricolor;
namespace win = tricolor::detail::windows;

#define SAME_PLACE(Ours, our_field, Theirs, their_field) \
    static_assert(sizeof(win::Ours) == sizeof(Theirs) && \
                  offsetof(win::Ours, our_field) == offsetof(Theirs, their_field))

using Limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION;
SAME_PLACE(Pages, reservation, MEMORY_BASIC_INFORMATION, AllocationBase);
SAME_PLACE(Pages, bytes, MEMORY_BASIC_INFORMATION, RegionSize);
SAME_PLACE(Pages, state, MEMORY_BASIC_INFORMATION, State);
SAME_PLACE(Pages, protection, MEMORY_BASIC_INFORMATION, Protect);
SAME_PLACE(MemoryStatus, physical_bytes, MEMORYSTATUSEX, ullTotalPhys);
SAME_PLACE(JobLimits, flags, Limits, BasicLimitInformation.LimitFlags);
SAME_PLACE(JobLimits, working_set, Limits, BasicLimitInformation.MaximumWorkingSetSize);
SAME_PLACE(JobLimits, process_memory, Limits, ProcessMemoryLimit);
SAME_PLACE(JobLimits, job_memory, Limits, JobMemoryLimit);
SAME_PLACE(JobRate, rate, JOBOBJECT_CPU_RATE_CONTROL_INFORMATION, CpuRate);
SAME_PLACE(Context, rbx_to_rdi, CONTEXT, Rbx);
SAME_PLACE(Context, r8_to_r11, CONTEXT, R8);
SAME_PLACE(Context, r12_to_r15, CONTEXT, R12);
SAME_PLACE(Context, xmm6_to_xmm15, CONTEXT, Xmm6);

static_assert(sizeof(SRWLOCK) == sizeof(void*) && sizeof(CONDITION_VARIABLE) == sizeof(void*));
static_assert(win::mem_commit == MEM_COMMIT && win::mem_reserve == MEM_RESERVE &&
              win::mem_release == MEM_RELEASE && win::mem_reset == MEM_RESET &&
              win::mem_top_down == MEM_TOP_DOWN && win::page_no_access == PAGE_NOACCESS &&
              win::page_read_write == PAGE_READWRITE && win::page_guard == PAGE_GUARD &&
              win::synchronize == SYNCHRONIZE && win::forever == INFINITE &&
              win::all_processor_groups == ALL_PROCESSOR_GROUPS);
static_assert(win::JobLimits::kind == JobObjectExtendedLimitInformation &&
              win::JobLimits::has_working_set == JOB_OBJECT_LIMIT_WORKINGSET &&
              win::JobLimits::has_process_memory == JOB_OBJECT_LIMIT_PROCESS_MEMORY &&
              win::JobLimits::has_job_memory == JOB_OBJECT_LIMIT_JOB_MEMORY &&
              win::JobRate::kind == JobObjectCpuRateControlInformation &&
              win::JobRate::is_enabled == JOB_OBJECT_CPU_RATE_CONTROL_ENABLE &&
              win::JobRate::is_hard_cap == JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP);

TEST_CASE("pages, processors and memory are as the system says") {
    SYSTEM_INFO system{};
    GetSystemInfo(&system);
    CHECK(system.dwPageSize == win::page_bytes);
    CHECK(system.dwAllocationGranularity == win::reservation_granule);
    CHECK(tc::SystemOs::processors() >= 1);
    CHECK(tc::SystemOs::processors() <= GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
    MEMORYSTATUSEX memory{};
    memory.dwLength = sizeof memory;
    REQUIRE(GlobalMemoryStatusEx(&memory));
    CHECK(tc::SystemOs::memory_limit() ==
          std::min(memory.ullTotalPhys, win::memory_of(win::of_own_job<win::JobLimits>())));
}

TEST_CASE("a heap lies where small numbers do not point") {
    const tc::MarkRegionHeap<test::PlainModel> heap({.max_bytes = 4 << 20});
    CHECK(tc::engine::to_integer(heap.addresses().begin) > UINT32_MAX);
}

TEST_CASE("a job's limits count only where its flags say so") {
    win::JobLimits job{.working_set = 300, .process_memory = 200, .job_memory = 100};
    CHECK(win::memory_of(job) == SIZE_MAX);
    job.flags = JOB_OBJECT_LIMIT_WORKINGSET;
    CHECK(win::memory_of(job) == 300);
    job.flags |= JOB_OBJECT_LIMIT_PROCESS_MEMORY;
    CHECK(win::memory_of(job) == 200);
    job.flags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
    CHECK(win::memory_of(job) == 100);

    using Rate = win::JobRate;
    CHECK(win::processors_of({Rate::is_enabled, 2500}, 8) == 8);
    CHECK(win::processors_of({Rate::is_enabled | Rate::is_hard_cap, 2501}, 8) == 3);
    CHECK(win::processors_of({Rate::is_enabled | Rate::is_hard_cap, 1}, 8) == 1);
    CHECK(win::processors_of({Rate::is_enabled | Rate::is_range, 5000 << 16 | 100}, 8) == 4);
}

TEST_CASE("a stack is read from above its guard, also if it may be executed") {
    constexpr std::size_t page = win::page_bytes;
    tc::Address stack = tc::engine::to_address(tc::SystemOs::reserve(8 * page, page));
    REQUIRE(VirtualAlloc(stack + 4 * page, page, MEM_COMMIT, PAGE_READWRITE | PAGE_GUARD));
    REQUIRE(VirtualAlloc(stack + 5 * page, 3 * page, MEM_COMMIT, PAGE_EXECUTE_READWRITE));
    CHECK(tc::detail::readable_part({stack, stack + 8 * page}).size() == 3 * page);
    tc::SystemOs::release(stack, 8 * page);
}

#ifdef __GNUC__

struct Ambiguous : tc::CheckedParts {
    static constexpr bool ambiguous_roots = true;
};
using Heap = tc::MarkRegionHeap<test::PlainModel, Ambiguous>;

/// Calls `collect(mutator)` with the complements of `hidden` in three registers that a callee
/// preserves here, and not on other systems.
[[gnu::naked]] void call_holding(Heap::Mutator* /*mutator*/, void (* /*collect*/)(Heap::Mutator*),
                                 const std::uintptr_t* /*hidden*/) {
    __asm__(
        "push %rsi; push %rdi; sub $56, %rsp; movups %xmm15, 32(%rsp)\n"
        "mov (%r8), %rsi; not %rsi; mov 8(%r8), %rdi; not %rdi\n"
        "mov 16(%r8), %rax; not %rax; movq %rax, %xmm15; xor %eax, %eax\n"
        "call *%rdx\n"
        "movups 32(%rsp), %xmm15; add $56, %rsp; pop %rdi; pop %rsi; ret");
}

TEST_CASE("rsi, rdi and the upper xmm registers are roots") {
    Heap heap({.max_bytes = 4 << 20});
    std::array<std::uintptr_t, 3> hidden{};
    test::on_threads(1, [&](unsigned /*index*/) {
        Heap::Mutator maker(heap);
        for (std::uintptr_t& word : hidden) {
            word = ~tc::engine::to_integer(maker.allocate<test::PlainModel::Node>(
                static_cast<std::uint64_t>(test::Kind::node)));
        }
    });
    Heap::Mutator mutator(heap);
    call_holding(
        &mutator, [](Heap::Mutator* m) { m->collect(); }, hidden.data());
    CHECK(heap.stats().live_bytes == 3 * sizeof(test::PlainModel::Node));
}

#endif

TEST_CASE("a worker that has used a thread_local ends while a thread destroys its own") {
    // Events, because the std::latch of MinGW's g++ 12 can miss its wake.
    static HANDLE has_used = CreateEventW(nullptr, TRUE, FALSE, nullptr);
    static HANDLE is_destroying = CreateEventW(nullptr, TRUE, FALSE, nullptr);
    struct Slow {
        ~Slow() {
            SetEvent(is_destroying);
            Sleep(200);  // for the worker to get as far in ending as it can
        }
    };
    const auto work = [](void* uses) -> void* {
        static thread_local int own = 0;
        *static_cast<int*>(uses) = ++own;
        SetEvent(has_used);
        WaitForSingleObject(is_destroying, INFINITE);
        return nullptr;
    };
    int uses = 0;
    const auto worker = tc::SystemOs::start_thread(work, &uses).value();
    WaitForSingleObject(has_used, INFINITE);
    std::thread([] { static thread_local const Slow slow; }).join();
    tc::SystemOs::join_thread(worker);
    CHECK(uses == 1);
}

}  // namespace
