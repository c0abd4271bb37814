json_dep = dependency('nlohmann_json', required: get_option('benchmarks'), disabler: true)

runners = []
foreach name, collector_dep : collector_deps + own_collector_deps
  runners += static_library('runner-' + name, 'runner.cpp', dependencies: collector_dep, pic: false)
endforeach
bench = executable('bench', 'bench.cpp', link_whole: runners,
  dependencies: [collector_list_dep, json_dep])

# Twice the peak live size will do for the presets that move objects.
foreach name : ['card-queue-paused', 'tams-queue-concurrent']
  if name in collector_deps
    test('fragment-' + name, bench, timeout: 300,
      args: ['--collector', name, '--workload', 'fragment', '--heap', '128M'])
  endif
endforeach

executable('boehm', 'peers/boehm.cpp',
  dependencies: [dependency('bdw-gc', required: false, disabler: true), dependency('threads'), json_dep])

executable('micro', 'micro.cpp', 'ephemerons.cpp',
  dependencies: [tricolor_dep,
                 dependency('benchmark', required: get_option('benchmarks'), disabler: true)])

executable('contention', 'contention.cpp', dependencies: tricolor_dep,
  link_args: '-Wl,--wrap=pthread_mutex_lock')
