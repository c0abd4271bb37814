#!/usr/bin/env bash
# Builds and runs the tests with the newest compilers and libraries of conda-forge, and with the g++
# and Boost of Ubuntu 24.04 and the doctest of 22.04. With "quick", it takes a slice of each.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ $# -gt 1 ] || [ "${1:-quick}" != quick ]; then
    echo "usage: ./dev toolchains [quick]" >&2
    exit 2
fi
out=$PWD/build-toolchains
. test/conda.sh

# Usage: configure PREFIX COMPILER MESON_OPTION... Names the directory in $build.
configure() {
    local prefix=$out/$1 compiler=$2
    shift 2
    # Meson keeps the first compiler and options that a directory was given.
    build=$prefix/builds/$(cksum <<<"$compiler $*" | cut -d ' ' -f 1)
    echo "== $compiler $("$prefix/bin/${compiler%% *}" -dumpversion)," \
        "Boost $(grep -oP 'define BOOST_LIB_VERSION "\K[^"]*' "$prefix/include/boost/version.hpp")"
    [ ! -f "$build/build.ninja" ] || return 0
    mkdir -p "$build"
    # The headers go with the compiler, because test/errors runs that without Meson's flags.
    CXX="$prefix/bin/$compiler -isystem $prefix/include" LDFLAGS=-Wl,-rpath,$prefix/lib \
        BOOST_ROOT=$prefix PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig \
        meson setup "$build" -Dauto_features=enabled -Dwerror=true "$@" >"$build/log" && return
    cat "$build/log" >&2
    return 1
}

# Usage: demo PREFIX COMPILER
demo() {
    local program=examples/scheme/programs/trees
    CXXFLAGS=-O0 configure "$@" -Dtests=disabled -Dbenchmarks=disabled -Dcollectors=card-queue-sweep
    ninja -j 1 -C "$build" examples/scheme/scheme
    "$build/examples/scheme/scheme" --heap 8M "$program.scm" | diff - "$program.out"
}

# Usage: slice PREFIX COMPILER COLLECTOR PROGRAM
slice() {
    configure "$1" "$2" -Dexamples=disabled -Dbenchmarks=disabled -Dcollectors="$3"
    ninja -j 1 -C "$build" "test/$4-test"
    meson test -C "$build" --no-rebuild --print-errorlogs "$(basename "$4")"
}

# Usage: everything PREFIX COMPILER MESON_OPTION...
everything() {
    configure "$@" -Dcollectors=card-queue-sweep,card-queue-paused,tams-queue-concurrent
    ninja -j "$(nproc)" -C "$build"
    meson test -C "$build" --no-rebuild --print-errorlogs
}

provide "$out/newest" gxx clangxx libcxx-devel libboost-headers doctest cli11 nlohmann_json \
    benchmark bdw-gc 'cmake>=4'
provide "$out/older" gxx=13 libboost-headers=1.83 doctest=2.4.8 cli11 nlohmann_json
libcxx='clang++ -stdlib=libc++'

if [ "${1:-}" = quick ]; then
    demo newest g++
    slice newest "$libcxx" card-queue-paused card-queue-paused
    slice older g++ card-queue-sweep tools/tools
else
    everything newest g++
    everything newest clang++
    # conda-forge builds Google Benchmark for libstdc++.
    everything newest "$libcxx" -Dbenchmarks=disabled
    everything older g++ -Dbenchmarks=disabled
fi
CMAKE=$out/newest/bin/cmake test/packages/check.sh cmake
