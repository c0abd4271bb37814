// The limits on memory, addresses and processors: from trees of files, and from the real kernel.
#include <filesystem>
#include <fstream>

#include <tricolor/base/os.hpp>

#include "../support/harness.hpp"

namespace {

namespace fs = std::filesystem;
using tricolor::SystemOs;
using tricolor::detail::mib;
using tricolor::detail::no_limit;
using tricolor::detail::saturated_size;
using tricolor::detail::SystemLimits;

class Tree : tricolor::detail::Stationary {
public:
    Tree() { REQUIRE(mkdtemp(root_.data()) != nullptr); }
    ~Tree() {
        std::error_code ignored;
        fs::remove_all(root_, ignored);
    }

    void write(const std::string& path, const std::string& text) const {
        fs::create_directories(fs::path(root_ + path).parent_path());
        std::ofstream(root_ + path) << text;
    }
    void join(const std::string& groups, const std::string& mounts) const {
        write("/proc/self/cgroup", groups);
        write("/proc/self/mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts);
    }

    SystemLimits limits() const { return SystemLimits(root_); }
    std::size_t memory() const { return limits().group_memory(); }
    std::size_t processors() const { return limits().group_processors(); }

private:
    std::string root_ = fs::temp_directory_path() / "tricolor-XXXXXX";
};

std::string v1(const std::string& top, const std::string& at, const std::string& controllers) {
    return "31 22 0:27 " + top + " " + at + " rw - cgroup cgroup rw," + controllers + "\n";
}

std::string v2(const std::string& top, const std::string& at) {
    return "30 22 0:26 " + top + " " + at + " rw shared:4 master:1 - cgroup2 none rw,nsdelegate\n";
}

TEST_CASE_FIXTURE(Tree, "without control groups there are no limits") {
    CHECK(memory() == no_limit);
    CHECK(processors() == no_limit);
    join("0::/a\n", "");
    CHECK(memory() == no_limit);
    join("nonsense\n\n:\n0::/\n", "\n - cgroup2 \nnonsense");
    CHECK(memory() == no_limit);
}

TEST_CASE_FIXTURE(Tree, "version 2: the tightest memory.max or memory.high of any ancestor holds") {
    join("0::/a/b/c\n", v2("/", "/cg"));
    write("/memory.max", "1\n");
    write("/cg/a/sibling/memory.max", "2\n");
    write("/cg/a/b/c/memory.max", "max\n");
    write("/cg/a/b/c/memory.high", "max\n");
    CHECK(memory() == no_limit);
    write("/cg/a/b/c/memory.max", "8589934592\n");
    CHECK(memory() == saturated_size(8192ULL * mib));
    write("/cg/a/memory.max", "7000\n");
    CHECK(memory() == 7000);
    write("/cg/a/b/memory.high", "6000\n");
    CHECK(memory() == 6000);
    write("/cg/memory.max", "5000");
    CHECK(memory() == 5000);
}

TEST_CASE_FIXTURE(Tree, "version 1 has the controllers that it lists, beside version 2") {
    join("5:cpuset:/x\n4:memory:/a/b\n0::/u\n",
         v2("/", "/unified") + v1("/", "/set", "cpuset") + v1("/", "/mem", "memory"));
    write("/unified/u/memory.max", "1\n");
    write("/unified/u/cpu.max", "300000 100000\n");
    write("/set/a/b/memory.limit_in_bytes", "2\n");
    write("/mem/a/b/memory.limit_in_bytes", "9223372036854771712\n");
    write("/mem/a/memory.limit_in_bytes", "7000\n");
    CHECK(memory() == 7000);
    CHECK(processors() == 3);
}

TEST_CASE_FIXTURE(Tree, "version 1 tells of a limit above the container's mount") {
    join("4:memory:/task/box\n", v1("/task/box", "/mem", "memory"));
    write("/mem/memory.limit_in_bytes", "9223372036854771712\n");
    write("/mem/memory.stat", "rss 1\nhierarchical_memory_limit 7000\ntotal_rss 2\n");
    CHECK(memory() == 7000);
}

TEST_CASE_FIXTURE(Tree, "a quota is rounded up to whole processors") {
    SUBCASE("version 2") {
        join("0::/a/b\n", v2("/", "/cg"));
        write("/cg/a/b/cpu.max", "max 100000\n");
        CHECK(processors() == no_limit);
        write("/cg/a/b/cpu.max", "400000 100000\n");
        CHECK(processors() == 4);
        write("/cg/a/cpu.max", "100001 50000\n");
        CHECK(processors() == 3);
        write("/cg/cpu.max", "1000 100000\n");
        CHECK(processors() == 1);
    }
    SUBCASE("version 1") {
        join("3:cpuset:/\n2:cpuacct,cpu:/a/b\n",
             v1("/", "/set", "cpuset") + v1("/", "/cpu,cpuacct", "cpu,cpuacct"));
        write("/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
        write("/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
        CHECK(processors() == no_limit);
        write("/cpu,cpuacct/a/cpu.cfs_quota_us", "75000\n");
        write("/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n");
        CHECK(processors() == 2);
    }
}

TEST_CASE_FIXTURE(Tree, "a group is found through the mount that shows it") {
    write("/cg/memory.max", "9000\n");
    write("/cg/inner/memory.max", "7000\n");
    write("/inner/memory.max", "1\n");
    write("/cg2/inner/memory.max", "2\n");
    const auto memory_of = [&](const std::string& path, const std::string& mounts) {
        join("0::" + path + "\n", mounts);
        return memory();
    };
    CHECK(memory_of("/", v2("/", "/cg")) == 9000);
    CHECK(memory_of("/box", v2("/box", "/cg")) == 9000);
    CHECK(memory_of("/box/inner", v2("/box", "/cg")) == 7000);
    CHECK(memory_of("/../inner", v2("/..", "/cg")) == 7000);
    CHECK(memory_of("/box/inner", v2("/other", "/cg2") + v2("/box", "/cg")) == 7000);
    CHECK(memory_of("/box/inner", v2("/", "/cg") + v2("/box", "/cg")) == 7000);

    // Where no mount shows it, the top of the first stands in.
    CHECK(memory_of("/", v2("/box", "/cg")) == 9000);
    CHECK(memory_of("/", v2("/../..", "/cg")) == 9000);
    CHECK(memory_of("/box2/inner", v2("/box", "/cg")) == 9000);
    CHECK(memory_of("/../inner", v2("/", "/cg")) == 9000);
}

TEST_CASE_FIXTURE(Tree, "names may hold spaces, colons and backslashes") {
    join("0::/my box\\x2d1/a:b c\n", v2("/my\\040box\\134x2d1", "/c\\011g\\040"));
    write("/c\tg /a:b c/memory.max", "7000\n");
    CHECK(memory() == 7000);
}

TEST_CASE_FIXTURE(Tree, "the mount may come after many others, and after long lines") {
    std::string others = "9 1 0:9 / /o rw - overlay overlay " + std::string(20'000, 'x') + "\n";
    for (int i = 0; i < 1000; ++i) others += "9 1 0:9 / /cgroup2 rw - tmpfs cgroup2 rw\n";
    join("0::/a\n", others + v2("/", "/cg"));
    write("/cg/a/memory.max", "7000\n");
    CHECK(memory() == 7000);
}

TEST_CASE_FIXTURE(Tree, "what is not a number is not a limit") {
    join("0::/\n", v2("/", "/cg"));
    for (const std::string text : {"", "\n", "12k\n", "18446744073709551617\n", "5000 0\n"}) {
        CAPTURE(text);
        write("/cg/memory.max", text);
        write("/cg/cpu.max", text);
        CHECK(memory() == no_limit);
        CHECK(processors() == no_limit);
    }
}

TEST_CASE_FIXTURE(Tree, "the size of a huge page is the kernel's") {
    CHECK(limits().huge_page_bytes() == no_limit);
    write("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "536870912\n");
    CHECK(limits().huge_page_bytes() == 512 * mib);
}

TEST_CASE_FIXTURE(Tree, "what is mapped already is taken off the resource limits") {
    CHECK(limits().addresses_left(5000, no_limit, 10) == 5000);
    write("/proc/self/statm", "100 50 40 5 0 30 0\n");
    CHECK(limits().addresses_left(no_limit, no_limit, 10) == no_limit);
    CHECK(limits().addresses_left(5000, no_limit, 10) == 4000);
    CHECK(limits().addresses_left(no_limit, 5000, 10) == 4700);
    CHECK(limits().addresses_left(5000, 2000, 10) == 1700);
    CHECK(limits().addresses_left(999, 2000, 10) == 0);
}

bool can_have(std::size_t bytes) {
    void* memory = SystemOs::reserve(bytes, SystemOs::page_bytes());
    if (memory == nullptr) return false;
    const bool committed = SystemOs::commit(memory, bytes);
    SystemOs::release(memory, bytes);
    return committed;
}

TEST_CASE("the kernel grants what address_limit promises, and no more") {
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        CAPTURE(resource);
        rlimit before{};
        REQUIRE(getrlimit(resource, &before) == 0);
        // Found from above, because a sanitizer has mapped terabytes by now.
        rlimit lowered{std::min(before.rlim_cur, rlim_t{1} << (sizeof(void*) == 4 ? 30 : 60)),
                       before.rlim_max};
        REQUIRE(setrlimit(resource, &lowered) == 0);
        lowered.rlim_cur -= SystemOs::address_limit() - 256 * mib;
        REQUIRE(setrlimit(resource, &lowered) == 0);
        const bool has_less = can_have(255 * mib);
        const bool has_more = can_have(264 * mib);
        REQUIRE(setrlimit(resource, &before) == 0);
        CHECK(has_less);
        CHECK_FALSE(has_more);
    }
}

TEST_CASE("the system's limits are within what the machine has") {
    std::string label;
    std::uint64_t total_kib = 0;
    std::ifstream("/proc/meminfo") >> label >> total_kib;
    REQUIRE(label == "MemTotal:");
    CHECK(SystemOs::memory_limit() ==
          std::min(saturated_size(total_kib * 1024), SystemLimits().group_memory()));
    CHECK(SystemOs::processors() >= 1);
    CHECK(SystemOs::processors() <= sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace
