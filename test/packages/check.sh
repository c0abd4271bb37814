#!/usr/bin/env bash
# Builds and runs the smallest program outside the checkout, by each route of docs/installing.md.
# With "cmake", it takes only that route.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
read -ra compiler <<<"${CXX:-g++}"
cmake=${CMAKE:-cmake}

quietly() {
    "$@" >"$work/log" 2>&1 && return
    cat "$work/log" >&2
    echo "failed: $*" >&2
    return 1
}

new_consumer() {
    mkdir "$1"
    [ -z "${2:-}" ] || cp "$checkout/test/packages/$2"/* "$1"
    cp "$checkout/examples/small/minimal.cpp" "$1/main.cpp"
    cp "$checkout/test/packages/cxx23.cpp" "$1"
}

# Usage: passes ROUTE PROGRAM DEPENDENCIES HEADERS. The last two show that it was built from this
# copy of the library, and not from one that the system has.
passes() {
    grep -o '[^ ]*/tricolor/tricolor\.hpp' <<<"$3" | head -n 1 >header
    if [ ! "$(cd "$(dirname "$2")" && realpath "$(cat "$work/header")")" -ef \
        "$4/tricolor/tricolor.hpp" ]; then
        echo "failed: $1 did not use the headers in $4" >&2
        return 1
    fi
    quietly "$2"
    echo "ok: $1"
}

# Usage: as_subproject NAME FOLDER, with the wrap's source on standard input.
as_subproject() {
    new_consumer "$1" meson
    mkdir "$1/subprojects"
    { cat; printf '[provide]\ndependency_names = tricolor\n'; } >"$1/subprojects/tricolor.wrap"
    quietly meson setup "$1/build" "$1" --buildtype=plain --force-fallback-for=tricolor \
        --auto-features=enabled
    if [ "$(meson introspect --targets "$1/build" | grep -o '"defined_in"' | wc -l)" -ne 1 ]; then
        echo "failed: the subproject has targets of its own" >&2
        return 1
    fi
    quietly ninja -C "$1/build"
    passes "Meson subproject from $1" "$1/build/program" "$(ninja -C "$1/build" -t deps)" \
        "$1/subprojects/$2/include"
}

# Wraps and `meson dist` see only commits, so the working tree is committed to a new repository.
mkdir source
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" -c --null -T - --ignore-failed-read --warning=no-failed-read |
    tar -C source -x
for variable in $(git rev-parse --local-env-vars); do unset "$variable"; done
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git -C source init -q -b main
git -C source add -A
git -C source -c user.name=test -c user.email=test@example.invalid commit -q -m Snapshot

quietly meson setup source-build source --auto-features=disabled
quietly meson dist -C source-build --no-tests --formats gztar
archive=$(echo "$work"/source-build/meson-dist/tricolor-*.tar.gz)
release=$(basename "$archive" .tar.gz)

tar -xf "$archive"
# Unoptimised, the library builds in half the time.
quietly meson setup release-build "$release" --auto-features=disabled --prefix="$work/installed" \
    -Dlibrary=true --buildtype=plain
quietly meson install -C release-build
mv installed moved
rm -r "$release" release-build

# Usage: with_cmake BUILD OPTION...
with_cmake() {
    quietly "$cmake" -S cmake -B "cmake/$1" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" \
        -Dversion="${release#tricolor-}" "${@:2}" || return
    if grep -A 8 '^CMake.*Warning' "$work/log" >&2; then
        echo "failed: CMake gave a warning" >&2
        return 1
    fi
}

new_consumer cmake cmake
with_cmake build
quietly ninja -C cmake/build
passes "$("$cmake" --version | head -n 1), from a moved prefix, and C++23 stays" \
    cmake/build/program "$(ninja -C cmake/build -t deps)" moved/include

# Usage: uses_library ROUTE OBJECT PROGRAM
collector='::scan_staying_objects()'
uses_library() {
    if grep -q "$collector" <(nm -C "$2") || ! grep -q "$collector" <(nm -C "$3"); then
        echo "failed: with $1, the collector has to come from the library" >&2
        return 1
    fi
    quietly "$3"
    echo "ok: the library, with $1"
}
uses_library CMake cmake/build/CMakeFiles/precompiled.dir/main.cpp.o cmake/build/precompiled

mkdir -p own-boost/boost
echo '#define BOOST_LIB_VERSION "1_73"' >own-boost/boost/version.hpp
if with_cmake old -DBoost_INCLUDE_DIR="$work/own-boost" 2>/dev/null ||
    ! grep -q 'tricolor needs Boost' log; then
    echo "failed: CMake has to refuse Boost 1.73, and say why" >&2
    exit 1
fi
echo '#define BOOST_LIB_VERSION "1_100"' >own-boost/boost/version.hpp
with_cmake unpackaged -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON -DBOOST_ROOT="$work/own-boost"
quietly grep -e "-isystem $work/own-boost" cmake/unpackaged/build.ninja
echo "ok: CMake, with a Boost that has no package"
[ "${1:-}" != cmake ] || exit 0

new_consumer pc
found=$(PKG_CONFIG_PATH=$work/moved/share/pkgconfig \
    pkg-config --cflags --libs "tricolor = ${release#tricolor-}")
read -ra flags <<<"$found"
quietly "${compiler[@]}" -std=c++20 pc/main.cpp "${flags[@]}" -MD -MF pc/deps -o pc/program
quietly "${compiler[@]}" -std=c++2b -c pc/cxx23.cpp "${flags[@]}" -o pc/cxx23.o
passes "pkg-config, from a moved prefix, and C++23 stays" pc/program "$(cat pc/deps)" moved/include

read -ra flags <<<"$(PKG_CONFIG_PATH=$work/moved/share/pkgconfig \
    pkg-config --cflags --libs tricolor-precompiled)"
for preset in MarkRegionHeap ShenandoahHeap; do
    sed -e "s/G1Heap/$preset/" -e 's/using Encoding = Pointers;/& enum { alignment = 16 };/' \
        pc/main.cpp | quietly "${compiler[@]}" -std=c++20 -x c++ - "${flags[@]}" -o pc/other
    quietly pc/other
done
quietly "${compiler[@]}" -std=c++20 -c pc/main.cpp "${flags[@]}" -o pc/main.o
quietly "${compiler[@]}" pc/main.o "${flags[@]}" -o pc/precompiled
uses_library pkg-config pc/main.o pc/precompiled

as_subproject git tricolor <<END
[wrap-git]
url = file://$work/source
revision = main
END

as_subproject archive "$release" <<END
[wrap-file]
directory = $release
source_url = file://$archive
source_filename = $release.tar.gz
source_hash = $(cut -d ' ' -f 1 "$archive.sha256sum")
END

sed -i "s/'tricolor'/'tricolor-precompiled', default_options: ['library=true']/" archive/meson.build
sed -i 's/dependency_names = tricolor/&, tricolor-precompiled/' archive/subprojects/tricolor.wrap
quietly meson setup archive/precompiled archive --buildtype=plain --force-fallback-for=tricolor
quietly ninja -C archive/precompiled
uses_library "a Meson subproject" archive/precompiled/program.p/main.cpp.o archive/precompiled/program

# Older Meson has no cpp_std for C++23.
cp git/cxx23.cpp git/main.cpp
quietly meson setup git/cxx23 git --force-fallback-for=tricolor -Dcpp_std=none -Dcpp_args=-std=c++2b
quietly ninja -C git/cxx23 program.p/main.cpp.o
echo "ok: C++23 stays with a Meson subproject"

new_consumer bare
quietly "${compiler[@]}" -std=c++20 -pthread -I"$work/source/include" bare/main.cpp \
    -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -MD -MF bare/deps -o bare/program
passes "the include folder alone, without a warning" bare/program "$(cat bare/deps)" source/include

# docs/installing.md promises that a file which makes no heap does not compile the collector.
sed -e 's/int main()/int use(Heap\& heap)/' -e '/Heap heap;/d' bare/main.cpp >bare/use.cpp
quietly "${compiler[@]}" -std=c++20 -I"$work/source/include" -c bare/use.cpp -o bare/use.o
if ! grep -q "$collector" <(nm -C bare/program) || grep -q "$collector" <(nm -C bare/use.o); then
    echo "failed: the collector has to be where a heap is made, and nowhere else" >&2
    exit 1
fi
echo "ok: a file that only uses a heap"
