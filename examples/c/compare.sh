#!/usr/bin/env bash
# Times search_trees.c beside search_trees.cpp, on each preset.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir -p "$here/../../build/c"
cd "$here/../../build/c"

flags=(-O2 -pthread -I"$here/../../include")
gcc -std=c11 "${flags[@]}" -c "$here/search_trees.c" -o program.o
for preset in MarkRegionHeap G1Heap ShenandoahHeap; do
    g++ -std=c++20 "${flags[@]}" -DPRESET=$preset "$here/heap.cpp" program.o -o $preset-c
    g++ -std=c++20 "${flags[@]}" -DPRESET=$preset "$here/search_trees.cpp" -o $preset-cpp
    hyperfine -N --warmup 1 --runs 10 "./$preset-c 10000" "./$preset-cpp 10000"
done
