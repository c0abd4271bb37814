#!/usr/bin/env bash
# Builds and runs the tests for other systems, processors, compilers and standards. Arguments name
# targets, and without any it takes all. With "quick" first, it takes a slice of each.
set -euo pipefail
cd "$(dirname "$0")/../.."
. test/conda.sh
out=$PWD/build-targets
targets=(windows musl x86 macos-aarch64 macos-x86_64 dirty-pages msvc aarch64 standards)
is_quick=false
[ "${1:-}" != quick ] || { is_quick=true && shift; }
for target in "$@"; do
    [[ " ${targets[*]} " == *" $target "* ]] && continue
    echo "usage: ./dev targets [quick] [TARGET...], of: ${targets[*]}" >&2
    exit 2
done
[ $# -gt 0 ] || set -- "${targets[@]}"

# Meson knows Zig's linker only in later versions than Debian's.
provide "$out/tools" zig=0.15 'meson>=1.8'
meson=$out/tools/bin/meson
export ZIG_GLOBAL_CACHE_DIR=$out/zig-cache WINEPREFIX=$out/wine WINEDEBUG=-all

# The libraries that are only headers, apart from those of this machine's C library.
headers=$out/headers
mkdir -p "$headers"
ln -sf -t "$headers" /usr/include/{boost,doctest,nlohmann,CLI}
printf 'Name: nlohmann_json\nDescription: JSON\nVersion: 3\n' >"$headers/nlohmann_json.pc"
printf "[constants]\nheaders = '%s'\nzig = '%s'\n" "$headers" "$out/tools/bin/zig" >"$out/paths.ini"

warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
doctest=(-DDOCTEST_CONFIG_NO_POSIX_SIGNALS -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Usage: cross TARGET [TEST...] The everyday suite, or in a quick run only those of test/.
cross() {
    local build=$out/$1 slice=("${@:2}") suffix=
    [ "$1" != windows ] || suffix=.exe
    [ -f "$build/build.ninja" ] || "$meson" setup "$build" --cross-file "$out/paths.ini" \
        --cross-file test/targets/common.ini --cross-file "test/targets/$1.ini" \
        -Dtests=enabled -Dexamples=enabled -Dbenchmarks=disabled \
        -Dcollectors=card-queue-sweep,card-queue-paused,tams-queue-concurrent >/dev/null
    $is_quick || slice=()
    local programs=("${slice[@]/%/-test$suffix}")
    ninja --quiet -j "$(nproc)" -C "$build" "${programs[@]/#/test/}"
    [[ $1 == macos-* ]] ||
        "$meson" test -C "$build" --no-rebuild --print-errorlogs "${slice[@]##*/}"
}

# Usage: try RUNNER COMPILER OPTION...
try() {
    local runner=$1
    shift
    echo "$*"
    "$@" "${warnings[@]}" -Iinclude -Iexamples -isystem "$headers" -pthread -o "$out/program"
    timeout 1800 "$runner" "$out/program" | tail -n 3
}

# Usage: presets RUNNER COMPILER OPTION...
presets() {
    local kind liveness reclamation
    try "$@" -O1 -fno-exceptions -fno-rtti examples/small/persistent_map.cpp
    ! $is_quick || return 0
    for preset in SWEEP,Card,Sweep PAUSED,Card,PausedEvacuation CONCURRENT,Tams,ConcurrentEvacuation; do
        IFS=, read -r kind liveness reclamation <<<"$preset"
        try "$@" "${doctest[@]}" test/heap/suite.cpp test/support/main.cpp "-DVARIANT_$kind" \
            -DCOLLECTOR_NAME='"preset"' -DCOLLECTOR_NAMESPACE=preset \
            -DCOLLECTOR_POLICIES="${liveness}Liveness<>,QueueTraversal<>,$reclamation<>"
    done
}

for target in "$@"; do
    echo "== $target"
    case $target in
    windows)
        # Otherwise a test would start Wine's services, and they would hold its pipes open.
        mkdir -p "$WINEPREFIX"
        trap 'wineserver --kill' EXIT
        { wineserver --persistent && wineboot; } >/dev/null 2>&1
        # Meson names MinGW's DLLs only to the programs that it starts itself.
        dlls=$(for dll in libstdc++-6 libwinpthread-1; do
            dirname "$(x86_64-w64-mingw32-g++-posix -print-file-name=$dll.dll)"
        done | paste -sd ';')
        WINEPATH=$dlls SCHEME_RUNNER=wine cross windows parts
        ;;
    musl) cross musl card-queue-paused-ambiguous ;;
    x86) cross x86 tams-queue-concurrent-ambiguous ;;
    macos-*)
        if $is_quick; then
            # Linking would first build libc++.
            "$out/tools/bin/zig" c++ -target "${target#macos-}-macos" -std=c++20 -g0 "${warnings[@]}" \
                -fno-sanitize=all -Iinclude -isystem "$headers" -c examples/small/classes.cpp \
                -o "$out/program.o"
        else
            cross "$target"
        fi
        ;;
    dirty-pages)
        tests=(card-queue-sweep)
        $is_quick || tests+=({card-queue-paused,tams-queue-concurrent}{,-ambiguous})
        TRICOLOR_TEST_DIRTY_PAGES=1 ./dev test "${tests[@]}"
        ;;
    msvc)
        sources=(include/tricolor/tricolor.h examples/c/heap.cpp)
        $is_quick || sources+=(examples/small/*.cpp examples/policies/*.cpp test/api/*.cpp)
        test/targets/msvc.sh "$out/tools" "$headers" "${sources[@]}"
        ;;
    aarch64) presets qemu-aarch64 aarch64-linux-gnu-g++-12 -std=c++20 -O1 -static -DVARIANT_EMULATED ;;
    standards)
        presets env clang++-19 -std=c++23
        $is_quick && continue
        presets env clang++-19 -std=c++20
        presets env g++-12 -std=c++23
        try env clang++-14 -std=c++2b -O2 examples/small/persistent_map.cpp
        ;;
    esac
done
