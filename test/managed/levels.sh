#!/usr/bin/env bash
# Runs the tests of collected classes as both compilers build them, at each level of optimisation.
# With "quick", only as g++ does at -O2.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p build-levels

builds=({g++,clang++-14}" "-O{0,1,2,3,s})
[ "${1:-}" != quick ] || builds=("g++ -O2")
for build in "${builds[@]}"; do
    $build -std=c++20 -pthread -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror \
        -DDOCTEST_CONFIG_NO_POSIX_SIGNALS test/managed/managed_test.cpp test/support/main.cpp \
        -o build-levels/test
    build-levels/test --minimal
    echo "ok: $build"
done
