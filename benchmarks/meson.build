json_dep = dependency('nlohmann_json', required: get_option('benchmarks'), disabler: true)

runners = []
foreach name, collector_dep : collector_deps
  runners += static_library('runner-' + name, 'runner.cpp', dependencies: collector_dep, pic: false)
endforeach
executable('bench', 'bench.cpp', link_whole: runners, dependencies: [collector_list_dep, json_dep])

executable('boehm', 'peers/boehm.cpp',
  dependencies: [dependency('bdw-gc', required: false, disabler: true), dependency('threads'), json_dep])

executable('micro', 'micro.cpp', 'ephemerons.cpp',
  dependencies: [tricolor_dep,
                 dependency('benchmark', required: get_option('benchmarks'), disabler: true)])
