// The harness on Windows. For main.cpp alone.
#pragma once

#include <windows.h>
#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "../harness.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
namespace test {

#ifdef __GLIBCXX__
/// MinGW's g++ frees a thread's variables before their destructors run, unless a destructor was
/// registered before any variable was used. doctest has such variables.
[[gnu::constructor(101)]] void register_first_destructor() {
    abi::__cxa_thread_atexit([](void* /*unused*/) {}, nullptr, nullptr);
}
#endif

/// With no `fork`, a child runs the same test case again, as far as the same call.
std::string abort_message(const std::function<void()>& action) {
    static std::map<std::string, std::uint64_t> calls;
    std::string name = doctest::getContextOptions()->currentTest->m_name;
    const std::uint64_t call = ++calls[name];
    if (const std::uint64_t wanted = setting("TRICOLOR_TEST_CALL", 0); wanted != 0) {
        if (call != wanted) return {};
        action();
        std::_Exit(0);
    }

    std::array<wchar_t, 4096> program{};
    GetModuleFileNameW(nullptr, program.data(), program.size());
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '?');
    std::wstring arguments = L"child -tc=" + std::wstring(name.begin(), name.end());

    SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
    HANDLE errors = nullptr;
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    startup.dwFlags = STARTF_USESTDHANDLES;
    REQUIRE(CreatePipe(&errors, &startup.hStdError, &inherited, 0));
    PROCESS_INFORMATION child{};
    set_variable("TRICOLOR_TEST_CALL", std::to_string(call).c_str());
    const BOOL has_started = CreateProcessW(program.data(), arguments.data(), nullptr, nullptr,
                                            TRUE, 0, nullptr, nullptr, &startup, &child);
    set_variable("TRICOLOR_TEST_CALL", "");
    REQUIRE(has_started);
    CloseHandle(startup.hStdError);

    std::string message;
    DWORD count = 0;
    for (char c = 0; ReadFile(errors, &c, 1, &count, nullptr) != 0 && count == 1;) message += c;
    std::erase(message, '\r');
    DWORD status = 0;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    for (HANDLE handle : {errors, child.hProcess, child.hThread}) CloseHandle(handle);
    // The old runtime library exits from `abort`, and the new one fails fast.
    return status == 3 || status == STATUS_STACK_BUFFER_OVERRUN ? message : "(it did not abort)";
}

int fork_child(const std::function<bool()>& /*check*/) {
    FAIL("Windows has no fork");
    return -1;
}

bool has_succeeded(int /*child*/) {
    return false;
}

void set_variable(const char* name, const char* value) {
    REQUIRE(_putenv_s(name, value) == 0);
}

void on_small_stack(std::size_t bytes, void (*body)()) {
    const auto run = [](void* function) -> DWORD {
        (*static_cast<void (**)()>(function))();
        return 0;
    };
    HANDLE thread =
        CreateThread(nullptr, bytes, run, &body, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
    REQUIRE(thread != nullptr);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

}  // namespace test
// NOLINTEND(misc-definitions-in-headers)
