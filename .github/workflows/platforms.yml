# The everyday suite on machines that `./dev targets` can only emulate or compile for.
name: platforms
on: [push, pull_request, workflow_dispatch]
permissions:
  contents: read

env:
  OPTIONS: >-
    -Dtests=enabled -Dexamples=enabled -Dbenchmarks=disabled
    -Dcollectors=card-queue-sweep,card-queue-paused,tams-queue-concurrent

jobs:
  linux-aarch64:
    runs-on: ubuntu-24.04-arm
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: brew install meson pkgconf boost doctest nlohmann-json cli11
      - name: Test
        run: |
          read -ra options <<<"$OPTIONS"
          BOOST_ROOT=$(brew --prefix) CXXFLAGS="-isystem $(brew --prefix)/include" \
            meson setup build "${options[@]}"
          meson test -C build --print-errorlogs

  windows-mingw:
    runs-on: windows-latest
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: gcc:p meson:p pkgconf:p boost:p doctest:p nlohmann-json:p cli11:p
      - name: Test
        run: |
          read -ra options <<<"$OPTIONS"
          CXXFLAGS=-Wa,-mbig-obj meson setup build "${options[@]}"
          meson test -C build --print-errorlogs

  windows-msvc:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ilammy/msvc-dev-cmd@v1
      - run: vcpkg install tricolor --triplet x64-windows --overlay-ports=packaging/vcpkg
      - name: Run the small examples
        run: |
          $include = "$env:VCPKG_INSTALLATION_ROOT/installed/x64-windows/include"
          foreach ($source in Get-ChildItem examples/small/*.cpp) {
            cl /nologo /std:c++20 /EHsc /O2 /bigobj /I $include /Fe:example.exe $source
            if ($LASTEXITCODE -ne 0) { exit 1 }
            ./example.exe
            if ($LASTEXITCODE -ne 0) { exit 1 }
          }
