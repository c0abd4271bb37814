# check.sh builds these as users would. This only shows them to clang-tidy.
static_library('process-checks', 'ambiguous.cpp', 'host.cpp', 'plugin.cpp', 'precise.cpp',
  dependencies: tricolor_dep, build_by_default: false)
