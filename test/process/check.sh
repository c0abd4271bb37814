#!/usr/bin/env bash
# Runs whole programs, built as users build theirs: by g++, optimised, with the default parts.
# With "quick", ambiguous roots are tried on one preset.
set -euo pipefail
cd "$(dirname "$0")/../.."
out=build-process
mkdir -p "$out"
ulimit -c 0

build() {
    g++ -std=c++20 -pthread -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "$@"
}

# passes NAME COMMAND...
passes() {
    if ! timeout -s KILL 120 "${@:2}" >"$out/log" 2>&1; then
        cat "$out/log" >&2
        echo "failed: $1" >&2
        exit 1
    fi
}

run_cases() {
    local program=$out/$1-$2 names name
    build -O2 -g1 "-DPRESET=$2" "test/process/$1.cpp" -o "$program"
    names=$("$program")
    for name in ${names:?}; do passes "$name, $1 $2" "$program" "$name"; done
    echo "ok: $(wc -l <<<"$names") cases, $1 $2"
}

for preset in MarkRegionHeap G1Heap ShenandoahHeap; do
    run_cases precise "$preset"
    [ "${1:-}" != quick ] || [ "$preset" = MarkRegionHeap ] || continue
    run_cases ambiguous "$preset"
    passes "Valgrind, $preset" valgrind --error-exitcode=1 "$out/ambiguous-$preset" \
        stack_holds_words_that_were_never_written
done

# Unoptimised, because then every constant that is bound to a reference gets a symbol.
build -fPIC -shared test/process/plugin.cpp -o "$out/plugin.so"
# A C++ library that came in with the plug-in would bind to its copies of std::string's members.
build test/process/host.cpp -o "$out/host" -ldl -Wl,--no-as-needed
passes "unloading a plug-in; look for UNIQUE in its relocations" "$out/host" "$out/plugin.so"
echo "ok: a plug-in is unloaded"
