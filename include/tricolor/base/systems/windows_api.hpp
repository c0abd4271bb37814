// What the toolkit uses of kernel32, so that users get none of the macros of <windows.h>. The
// functions are declared as they are there, and a program may include both in either order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): the names are Microsoft's
struct HINSTANCE__;
struct _CONTEXT;
struct _MEMORYSTATUSEX;
struct _MEMORY_BASIC_INFORMATION;
struct _RTL_CONDITION_VARIABLE;
struct _RTL_SRWLOCK;

extern "C" {
__declspec(dllimport) void* VirtualAlloc(void*, std::size_t, unsigned long, unsigned long);
__declspec(dllimport) int VirtualFree(void*, std::size_t, unsigned long);
__declspec(dllimport) int VirtualUnlock(void*, std::size_t);
__declspec(dllimport) std::size_t
    VirtualQuery(const void*, _MEMORY_BASIC_INFORMATION*, std::size_t);
__declspec(dllimport) int GlobalMemoryStatusEx(_MEMORYSTATUSEX*);
__declspec(dllimport) void* GetCurrentProcess();
__declspec(dllimport) int GetProcessAffinityMask(void*, std::uintptr_t*, std::uintptr_t*);
__declspec(dllimport) unsigned long GetActiveProcessorCount(unsigned short);
__declspec(dllimport) unsigned long GetCurrentThreadId();
__declspec(dllimport) void GetCurrentThreadStackLimits(std::uintptr_t*, std::uintptr_t*);
__declspec(dllimport) void* GetCurrentThread();
__declspec(dllimport) int DuplicateHandle(void*, void*, void*, void**, unsigned long, int,
                                          unsigned long);
__declspec(dllimport) unsigned long WaitForSingleObject(void*, unsigned long);
__declspec(dllimport) int CloseHandle(void*);
__declspec(dllimport) void AcquireSRWLockExclusive(_RTL_SRWLOCK*);
__declspec(dllimport) void ReleaseSRWLockExclusive(_RTL_SRWLOCK*);
__declspec(dllimport) int SleepConditionVariableSRW(_RTL_CONDITION_VARIABLE*, _RTL_SRWLOCK*,
                                                    unsigned long, unsigned long);
__declspec(dllimport) void WakeConditionVariable(_RTL_CONDITION_VARIABLE*);
__declspec(dllimport) void WakeAllConditionVariable(_RTL_CONDITION_VARIABLE*);
__declspec(dllimport) void RtlCaptureContext(_CONTEXT*);
__declspec(dllimport) HINSTANCE__* GetModuleHandleW(const wchar_t*);
__declspec(dllimport) std::intptr_t (*GetProcAddress(HINSTANCE__*, const char*))();
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)

/// test/parts/windows_test.cpp compares each number and layout with the real header.
namespace tricolor::detail::windows {

inline constexpr std::size_t page_bytes = 4 << 10;
inline constexpr std::size_t reservation_granule = 64 << 10;

inline constexpr unsigned long mem_commit = 0x1000;
inline constexpr unsigned long mem_reserve = 0x2000;
inline constexpr unsigned long mem_release = 0x8000;
inline constexpr unsigned long mem_reset = 0x80000;
inline constexpr unsigned long mem_top_down = 0x100000;
inline constexpr unsigned long page_no_access = 1;
inline constexpr unsigned long page_read_write = 4;
inline constexpr unsigned long page_guard = 0x100;
inline constexpr unsigned long synchronize = 0x100000;
inline constexpr unsigned long forever = 0xffff'ffff;
inline constexpr unsigned short all_processor_groups = 0xffff;

/// A run of pages that are alike.
struct Pages {
    void* begin;
    void* reservation;
    std::uint64_t unused;
    std::size_t bytes;
    unsigned long state;
    unsigned long protection;
    std::uint64_t type;
};

inline Pages pages_at(const void* address) {
    Pages pages{};
    VirtualQuery(address, reinterpret_cast<_MEMORY_BASIC_INFORMATION*>(&pages), sizeof pages);
    return pages;
}

struct MemoryStatus {
    unsigned long length = sizeof(MemoryStatus);
    std::uint64_t physical_bytes = 0;
    std::array<std::uint64_t, 6> unused{};
};

struct JobLimits {
    static constexpr int kind = 9;
    static constexpr unsigned long has_working_set = 1;
    static constexpr unsigned long has_process_memory = 0x100;
    static constexpr unsigned long has_job_memory = 0x200;

    std::array<std::uint64_t, 2> times{};
    unsigned long flags = 0;
    std::size_t least_working_set = 0;
    std::size_t working_set = 0;
    std::array<std::uint64_t, 9> unused{};
    std::size_t process_memory = 0;
    std::size_t job_memory = 0;
    std::array<std::size_t, 2> peaks{};
};

/// In ten thousandths of all the machine's processors.
struct JobRate {
    static constexpr int kind = 15;
    static constexpr unsigned long is_enabled = 1;
    static constexpr unsigned long is_hard_cap = 4;
    static constexpr unsigned long is_range = 0x10;

    unsigned long flags = 0;
    unsigned long rate = 0;  ///< a range has its upper end in the upper half
};

/// Zeros if the process is in no job. The function takes an enum that cannot be declared ahead.
template <class Record>
Record of_own_job() {
    using Query = int (*)(void*, int, void*, unsigned long, unsigned long*);
    const auto found = GetProcAddress(GetModuleHandleW(L"kernel32"), "QueryInformationJobObject");
    const auto query = reinterpret_cast<Query>(reinterpret_cast<void (*)()>(found));
    Record record;
    return query(nullptr, Record::kind, &record, sizeof record, nullptr) != 0 ? record : Record{};
}

/// The registers of x86-64. A callee preserves rbx, rbp, rsi, rdi, r12 to r15, and xmm6 to xmm15.
struct alignas(16) Context {
    std::array<std::uint64_t, 18> before_rbx;
    std::array<std::uint64_t, 5> rbx_to_rdi;
    std::array<std::uint64_t, 4> r8_to_r11;
    std::array<std::uint64_t, 4> r12_to_r15;
    std::array<std::uint64_t, 33> before_xmm6;
    std::array<std::uint64_t, 20> xmm6_to_xmm15;
    std::array<std::uint64_t, 70> rest;
};

}  // namespace tricolor::detail::windows
