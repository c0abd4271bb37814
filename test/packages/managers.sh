#!/usr/bin/env bash
# Tries the vcpkg port, the Conan recipe and the hosted workflow, as far as that goes with no registry.
set -euo pipefail
cd "$(dirname "$0")/../.."
. test/conda.sh
checkout=$PWD tools=$PWD/build-managers
provide "$tools" conan vcpkg actionlint
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
version=$(grep -oP "^  version: '\K[^']*" "$checkout/meson.build")

# Usage: consume NAME CMAKE_OPTION...
consume() {
    mkdir -p "$1"
    cp "$checkout/examples/small/minimal.cpp" "$1"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.15)' 'project(program CXX)' \
        "find_package(tricolor $version REQUIRED)" 'add_executable(program minimal.cpp)' \
        'target_link_libraries(program PRIVATE tricolor::tricolor)' >"$1/CMakeLists.txt"
    cmake -S "$1" -B "$1/build" -G Ninja "${@:2}" >/dev/null
    cmake --build "$1/build" >/dev/null
    grep -q "$work/.*/tricolor/tricolor.hpp" <(ninja -C "$1/build" -t deps)
    "$1/build/program"
    echo "ok: $1"
}

# The tool checks the manifest. Its scripts are in the registry, so CMake runs the port itself.
port=$checkout/packaging/vcpkg/tricolor
touch .vcpkg-root
cp "$port/vcpkg.json" .
VCPKG_ROOT=$work "$tools/bin/vcpkg" format-manifest --disable-metrics vcpkg.json >/dev/null
cmp vcpkg.json "$port/vcpkg.json"
grep -q "\"version\": \"$version\"" vcpkg.json
cmake -DCURRENT_PACKAGES_DIR="$work/installed" -DPORT=tricolor -DVERSION="$version" \
    -P "$port/portfile.cmake" >/dev/null
consume vcpkg -DCMAKE_PREFIX_PATH="$work/installed"

# An empty package stands for Boost, whose headers the compiler finds by itself.
export CONAN_HOME=$work/home PATH=$PATH:$tools/bin
conan profile detect -vquiet >/dev/null
printf '%s\n' 'from conan import ConanFile' 'class Boost(ConanFile):' \
    '    options = {"header_only": [True, False]}' '    package_type = "header-library"' \
    '    def package_info(self): self.cpp_info.includedirs = []' >conanfile.py
offline=(--no-remote -verror -s compiler.cppstd=20 -s build_type=Debug)
conan create . --name boost --version 1.83.0 -o '&:header_only=True' "${offline[@]}"
conan create "$checkout/packaging/conan" "${offline[@]}"
conan install --requires "tricolor/$version" -g CMakeDeps -g CMakeToolchain -of conan "${offline[@]}"
consume conan -DCMAKE_TOOLCHAIN_FILE="$work/conan/conan_toolchain.cmake" -DCMAKE_BUILD_TYPE=Debug

actionlint "$checkout"/.github/workflows/*.yml
echo "ok: the workflow is well formed"
