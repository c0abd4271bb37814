// system.hpp on Linux and macOS.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <system_error>

#include "errors.hpp"
#include "system.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it nowhere

namespace scheme {
namespace {

std::array<int, 2> interruption{-1, -1};  // a pipe that becomes readable

}  // namespace

void use_utf8() {
    std::setlocale(LC_CTYPE, "C.UTF-8");
}

std::ptrdiff_t read_some(std::FILE* file, std::span<char> room) {
    if (interruption[0] >= 0) {
        std::array<pollfd, 2> requests{{{fileno(file), POLLIN, 0}, {interruption[0], POLLIN, 0}}};
        while (poll(requests.data(), requests.size(), -1) < 0 && errno == EINTR) continue;
        if (requests[1].revents != 0) throw Stop();
    }
    return read(fileno(file), room.data(), room.size());
}

bool has_input(std::FILE* file) {
    pollfd request{fileno(file), POLLIN, 0};
    return poll(&request, 1, 0) > 0;
}

bool is_terminal(std::FILE* file) {
    return isatty(fileno(file)) != 0;
}

void make_reads_interruptible() {
    if (interruption[0] < 0 && pipe(interruption.data()) != 0) {
        throw std::system_error(errno, std::generic_category());
    }
}

void interrupt_reads() {
    [[maybe_unused]] const ssize_t written = write(interruption[1], "", 1);
}

bool file_exists(const char* path) {
    return access(path, F_OK) == 0;
}

bool delete_file(const char* path) {
    return unlink(path) == 0;
}

std::span<char*> environment() {
    std::size_t count = 0;
    while (environ[count] != nullptr) ++count;
    return {environ, count};
}

}  // namespace scheme
