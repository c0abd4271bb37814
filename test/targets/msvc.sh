#!/usr/bin/env bash
# Usage: msvc.sh ZIG_PREFIX HEADERS SOURCE...
# Compiles with clang as MSVC: with its predefined macros, intrinsics and layout of classes.
# Microsoft's headers are not free, so MinGW-w64's and libc++ stand in, with iterators that are no
# pointers, as there. Nothing is linked.
set -euo pipefail
libraries=$1/lib/zig headers=$2
shift 2

as_msvc=(--target=x86_64-pc-windows-msvc -fms-compatibility -fms-compatibility-version=19.40)
mingw=(-idirafter "$libraries/libc/include/any-windows-any" -fgnuc-version=12 -D__MINGW{32,64}__
    -D_UCRT -D_INC_SETJMP '-Djmp_buf=void*' -D__STDC__ -Wno-builtin-macro-redefined)
libcxx=(-nostdinc++ -isystem "$libraries/libcxx/include" -D_LIBCPP_ABI_{VERSION=1,NAMESPACE=__1}
    -D_LIBCPP_HAS_{THREADS,THREAD_API_WIN32,MONOTONIC_CLOCK,TERMINAL,UNICODE}'=1'
    -D_LIBCPP_HAS_{WIDE_CHARACTERS,LOCALIZATION,FILESYSTEM,RANDOM_DEVICE}'=1'
    -D_LIBCPP_{HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE,NO_VCRUNTIME,PSTL_BACKEND_SERIAL}
    -D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_{ARRAY,STRING_VIEW})

for source in "$@"; do
    echo "$source"
    language=(-std=c++20 "${libcxx[@]}")
    [[ $source != *.h ]] || language=(-x c -std=c11 -Wno-pragma-once-outside-header)
    clang++-19 "${as_msvc[@]}" "${language[@]}" "${mingw[@]}" -Iinclude -isystem "$headers" \
        -DPRESET=ShenandoahHeap -Wall -Wextra -Wmicrosoft -Wgnu -Werror -Wno-unused-function -c -o /dev/null "$source"
done
