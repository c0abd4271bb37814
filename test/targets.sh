#!/usr/bin/env bash
# Builds and runs tests with each supported compiler, standard and processor. With "quick", it only
# does so for one example.
set -euo pipefail
cd "$(dirname "$0")/.."
out=build-targets
mkdir -p "$out"

warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
doctest=(-DDOCTEST_CONFIG_NO_POSIX_SIGNALS -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# try RUNNER COMPILER OPTIONS...
try() {
    local runner=$1
    shift
    echo "$*"
    "$@" "${warnings[@]}" -Iinclude -Iexamples -idirafter /usr/include -pthread -o "$out/program"
    timeout 1800 "$runner" "$out/program" | tail -n 3
}

suite() {
    local kind=$1 liveness=$2 reclamation=$3
    shift 3
    try "$@" "${doctest[@]}" test/heap/suite.cpp test/support/main.cpp "-DVARIANT_$kind" \
        -DCOLLECTOR_NAME='"preset"' -DCOLLECTOR_NAMESPACE=preset \
        -DCOLLECTOR_POLICIES="$liveness<>,QueueTraversal<>,$reclamation<>"
}

bare=(-fno-exceptions -fno-rtti examples/small/persistent_map.cpp)
arm=(qemu-aarch64 aarch64-linux-gnu-g++-12 -std=c++20 -O1 -static)
try env clang++-19 -std=c++23 -O1 "${bare[@]}"
try "${arm[@]}" "${bare[@]}"
[ "${1:-}" != quick ] || exit 0

try env g++-12 -std=c++23 -O2 "${bare[@]}"
try env clang++-14 -std=c++2b -O2 "${bare[@]}"
for target in "env clang++-19 -std=c++20" "env clang++-19 -std=c++23" "env g++-12 -std=c++23" \
    "${arm[*]} -DVARIANT_EMULATED"; do
    read -ra command <<<"$target"
    suite SWEEP CardLiveness Sweep "${command[@]}"
    suite PAUSED CardLiveness PausedEvacuation "${command[@]}"
    suite CONCURRENT TamsLiveness ConcurrentEvacuation "${command[@]}"
done
