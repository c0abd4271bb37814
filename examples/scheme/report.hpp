// The file that `--trace` or `--snapshot` names.
#pragma once

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <string>
#include <system_error>

namespace scheme {

/// It is opened before the program runs, so that a wrong path does not waste the run.
class Report {
public:
    Report(const std::string& what, const std::string& path)
        : failure_("cannot write the " + what + " to " + path), file_(path, std::ios::binary) {
        if (!file_) throw std::system_error(errno, std::generic_category(), failure_);
    }

    /// Calls `fill(stream)`. A failure is printed, not thrown: the program has yet to be wound up.
    void write(auto&& fill) {
        try {
            fill(file_);
            file_.close();
            if (!file_) fail(std::generic_category().message(errno));
        } catch (const std::exception& error) {
            fail(file_ ? error.what() : std::generic_category().message(errno));
        }
    }

    [[nodiscard]] bool has_failed() const { return has_failed_; }

private:
    void fail(const std::string& cause) {
        std::fprintf(stderr, "error: %s: %s\n", failure_.c_str(), cause.c_str());
        has_failed_ = true;
    }

    std::string failure_;
    std::ofstream file_;
    bool has_failed_ = false;
};

}  // namespace scheme
