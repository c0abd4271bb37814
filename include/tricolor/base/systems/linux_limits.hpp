// Reads what Linux says of huge pages, and of the limits on memory, addresses and processor time.
#pragma once

#include <fcntl.h>

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <tricolor/base/address.hpp>
#include <tricolor/base/stationary.hpp>

namespace tricolor::detail {

/// Reads no further than it is asked to, because a host can have thousands of mounts. A file that
/// cannot be read has no lines.
class LineReader : Stationary {
public:
    explicit LineReader(const std::string& path)
        : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
    ~LineReader() {
        if (file_ >= 0) ::close(file_);
    }

    /// Valid until the next call.
    std::optional<std::string_view> next() {
        std::size_t end = text_.find('\n', begin_);
        while (end == std::string::npos && read_more()) end = text_.find('\n');
        if (begin_ >= text_.size()) return std::nullopt;
        end = std::min(end, text_.size());
        const std::size_t begin = std::exchange(begin_, end + 1);
        return std::string_view(text_).substr(begin, end - begin);
    }

private:
    static constexpr std::size_t chunk_bytes = 2048;

    bool read_more() {
        if (file_ < 0) return false;
        text_.erase(0, std::exchange(begin_, 0));
        const std::size_t kept = text_.size();
        text_.resize(kept + chunk_bytes);
        ssize_t got = 0;
        do {
            got = ::read(file_, &text_[kept], chunk_bytes);
        } while (got < 0 && errno == EINTR);
        text_.resize(got > 0 ? kept + static_cast<std::size_t>(got) : kept);
        return got > 0;
    }

    int file_;
    std::string text_;
    std::size_t begin_ = 0;
};

/// Nothing is remembered between calls, since limits change while a process runs. A limit that
/// cannot be read is `no_limit`.
class SystemLimits {
public:
    /// `root` goes before every path.
    explicit SystemLimits(std::string root = {}) : root_(std::move(root)) {}

    /// The tightest memory limit of this process's control group and its ancestors.
    [[nodiscard]] std::size_t group_memory() const {
        const std::optional<Group> group = find_group("memory");
        if (!group) return no_limit;
        if (group->is_v2) {
            // Above memory.high a process is not killed, but it is throttled almost to a halt.
            return tightest(*group, [](const std::string& folder) {
                return std::min(number_in(folder + "/memory.max"),
                                number_in(folder + "/memory.high"));
            });
        }
        // This one also covers the ancestors that a container's mount hides.
        LineReader statistics(group->folder + "/memory.stat");
        while (std::optional<std::string_view> line = statistics.next()) {
            if (take(*line, ' ') == "hierarchical_memory_limit") return to_number(*line);
        }
        return tightest(*group, [](const std::string& folder) {
            return number_in(folder + "/memory.limit_in_bytes");
        });
    }

    /// The tightest quota of the same groups, rounded up to whole processors.
    [[nodiscard]] std::size_t group_processors() const {
        const std::optional<Group> group = find_group("cpu");
        if (!group) return no_limit;
        return tightest(*group, group->is_v2 ? v2_processors : v1_processors);
    }

    /// How many more bytes can be mapped and made writable under these two resource limits.
    [[nodiscard]] std::size_t addresses_left(std::size_t address_space, std::size_t data,
                                             std::size_t page_bytes) const {
        if (address_space == no_limit && data == no_limit) return no_limit;
        LineReader file(root_ + "/proc/self/statm");
        const std::string_view pages = file.next().value_or("");
        const auto left = [&](std::size_t limit, unsigned column) -> std::size_t {
            if (limit == no_limit) return no_limit;
            const std::size_t used = to_number(word(pages, column));
            return limit - (used == no_limit ? 0 : std::min(limit, used * page_bytes));
        };
        // The figure for data includes the main stack, so it errs a little on the safe side.
        return std::min(left(address_space, 0), left(data, 5));
    }

    /// The size of a transparent huge page, or `no_limit` if the kernel has none.
    [[nodiscard]] std::size_t huge_page_bytes() const {
        return number_in(root_ + "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    }

private:
    struct Group {
        bool is_v2;
        std::string folder;
        std::size_t top_length;  // of the part of `folder` that is the mount point
    };

    struct Membership {
        bool is_v2;
        std::string path;
    };

    /// Removes and returns what comes before the first `separator`.
    static std::string_view take(std::string_view& text, char separator) {
        const std::string_view first = text.substr(0, text.find(separator));
        text.remove_prefix(std::min(first.size() + 1, text.size()));
        return first;
    }

    static std::string_view word(std::string_view text, unsigned index) {
        for (; index != 0; --index) take(text, ' ');
        return take(text, ' ');
    }

    static bool lists(std::string_view names, std::string_view name) {
        while (!names.empty()) {
            if (take(names, ',') == name) return true;
        }
        return false;
    }

    /// The kernel's two ways to say that there is no limit, `max` and `-1`, are not numbers here.
    static std::size_t to_number(std::string_view text) {
        std::uint64_t number = 0;
        for (const char digit : text) {
            if (digit < '0' || digit > '9' || number >= UINT64_MAX / 10) return no_limit;
            number = number * 10 + static_cast<std::uint64_t>(digit - '0');
        }
        return text.empty() ? no_limit : saturated_size(number);
    }

    static std::size_t number_in(const std::string& path) {
        return to_number(LineReader(path).next().value_or(""));
    }

    static std::size_t whole_processors(std::size_t quota, std::size_t period) {
        if (quota == no_limit || period == no_limit || period == 0) return no_limit;
        return quota <= period ? 1 : (quota - 1) / period + 1;
    }

    static std::size_t v1_processors(const std::string& folder) {
        const std::size_t quota = number_in(folder + "/cpu.cfs_quota_us");
        if (quota == no_limit) return no_limit;
        return whole_processors(quota, number_in(folder + "/cpu.cfs_period_us"));
    }

    static std::size_t v2_processors(const std::string& folder) {
        LineReader file(folder + "/cpu.max");
        const std::string_view line = file.next().value_or("");
        return whole_processors(to_number(word(line, 0)), to_number(word(line, 1)));
    }

    static std::size_t tightest(Group group, std::size_t (*limit_of)(const std::string&)) {
        std::size_t limit = limit_of(group.folder);
        while (group.folder.size() > group.top_length) {
            group.folder.resize(group.folder.rfind('/'));
            limit = std::min(limit, limit_of(group.folder));
        }
        return limit;
    }

    /// In mountinfo a space, tab, line end or backslash is a backslash and three octal digits.
    static std::string unescape(std::string_view text) {
        std::string plain;
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (text[i] != '\\' || i + 3 >= text.size()) {
                plain += text[i];
                continue;
            }
            int code = 0;
            for (const char digit : text.substr(i + 1, 3)) code = code * 8 + (digit - '0');
            plain += static_cast<char>(code);
            i += 3;
        }
        return plain;
    }

    /// What leads from `top` down to `path`: nothing, or a slash before each name.
    static std::optional<std::string_view> path_below(std::string_view top, std::string_view path) {
        if (top == "/") top = "";
        if (path == "/") path = "";
        if (!path.starts_with(top)) return std::nullopt;
        path.remove_prefix(top.size());
        // A group outside this process's cgroup namespace is named through "..".
        const bool climbs = path == "/.." || path.starts_with("/../");
        if (climbs || (!path.empty() && path.front() != '/')) return std::nullopt;
        return path;
    }

    /// Lines are `number:controllers:path`. Version 2 has the controllers that version 1 has not.
    [[nodiscard]] std::optional<Membership> find_membership(std::string_view controller) const {
        std::optional<Membership> v2;
        LineReader file(root_ + "/proc/self/cgroup");
        while (std::optional<std::string_view> line = file.next()) {
            const std::string_view number = take(*line, ':');
            if (lists(take(*line, ':'), controller)) return Membership{false, std::string(*line)};
            if (number == "0") v2 = Membership{true, std::string(*line)};
        }
        return v2;
    }

    /// Lines are `id parent device root mount-point options... - type source options`.
    [[nodiscard]] std::optional<Group> find_group(std::string_view controller) const {
        const std::optional<Membership> member = find_membership(controller);
        if (!member) return std::nullopt;
        // If no mount shows the group, a mount's top is most likely the container that it is in.
        std::optional<Group> guess;
        LineReader mounts(root_ + "/proc/self/mountinfo");
        while (const std::optional<std::string_view> line = mounts.next()) {
            const std::size_t type = line->find(member->is_v2 ? " - cgroup2 " : " - cgroup ");
            if (type == std::string_view::npos) continue;
            if (!member->is_v2 && !lists(word(line->substr(type + 3), 2), controller)) continue;
            Group group{member->is_v2, root_ + unescape(word(*line, 4)), 0};
            group.top_length = group.folder.size();
            if (!guess) guess = group;
            if (const auto below = path_below(unescape(word(*line, 3)), member->path)) {
                group.folder += *below;
                // A later mount may cover this one.
                if (::access(group.folder.c_str(), F_OK) == 0) return group;
            }
        }
        return guess;
    }

    std::string root_;
};

}  // namespace tricolor::detail
