// system.hpp on Windows.
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <atomic>
#include <clocale>
#include <cstdlib>
#include <vector>

#include "errors.hpp"
#include "system.hpp"

namespace scheme {
namespace {

bool is_interruptible = false;
std::atomic<bool> is_interrupted = false;

/// A console gives nothing before Enter.
bool has_line(HANDLE console) {
    DWORD count = 0;
    GetNumberOfConsoleInputEvents(console, &count);
    std::vector<INPUT_RECORD> events(count);
    if (count == 0 || PeekConsoleInputW(console, events.data(), count, &count) == 0) return false;
    return std::ranges::any_of(events, [](const INPUT_RECORD& event) {
        const KEY_EVENT_RECORD& key = event.Event.KeyEvent;
        return event.EventType == KEY_EVENT && key.bKeyDown != 0 && key.uChar.UnicodeChar == L'\r';
    });
}

}  // namespace

void use_utf8() {
    std::setlocale(LC_CTYPE, ".UTF8");
    for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
    if (!is_terminal(stdin)) _setmode(_fileno(stdin), _O_BINARY);
}

/// A pipe cannot be waited for together with anything else.
std::ptrdiff_t read_some(std::FILE* file, std::span<char> room) {
    while (is_interruptible && !is_interrupted && !has_input(file)) Sleep(10);
    if (is_interrupted) throw Stop();
    return _read(_fileno(file), room.data(), static_cast<unsigned>(room.size()));
}

bool has_input(std::FILE* file) {
    auto* handle = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file)));
    if (is_terminal(file)) return has_line(handle);
    DWORD bytes = 0;
    return PeekNamedPipe(handle, nullptr, 0, nullptr, &bytes, nullptr) == 0 || bytes != 0;
}

/// `_isatty` also holds for the null device.
bool is_terminal(std::FILE* file) {
    DWORD mode = 0;
    return GetConsoleMode(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))), &mode) != 0;
}

void make_reads_interruptible() {
    if (!is_interruptible) is_interruptible = true;
}

void interrupt_reads() {
    if (is_interruptible) is_interrupted = true;
}

bool file_exists(const char* path) {
    return _access(path, 0) == 0;
}

bool delete_file(const char* path) {
    return _unlink(path) == 0;
}

std::span<char*> environment() {
    std::size_t count = 0;
    while (_environ[count] != nullptr) ++count;
    return {_environ, count};
}

}  // namespace scheme
