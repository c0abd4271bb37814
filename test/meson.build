doctest_args = ['-DDOCTEST_CONFIG_NO_POSIX_SIGNALS', '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS']
# Compiling takes far longer than running, so only the sanitizers' builds are optimised.
quick_build = ['optimization=' + (get_option('b_sanitize') == 'none' ? '0' : '1')]

coverage_args = get_option('line_coverage') ? ['-fprofile-instr-generate', '-fcoverage-mapping'] : []

harness_dep = declare_dependency(
  compile_args: doctest_args + coverage_args,
  link_args: coverage_args,
  dependencies: tricolor_dep,
  link_with: static_library('harness', 'support/main.cpp', cpp_args: doctest_args,
                            override_options: quick_build))

system_tests = {'linux': 'parts/linux_test.cpp', 'windows': 'parts/windows_test.cpp'}
test('parts', executable('parts-test',
  ['parts/bitmap_test.cpp', 'parts/controllers_test.cpp', 'parts/generational_test.cpp',
   'parts/kit_test.cpp', 'parts/model_test.cpp', 'parts/observe_test.cpp', 'parts/os_test.cpp',
   'parts/queues_test.cpp', 'parts/ref_processor_test.cpp',
   system_tests.get(host_machine.system(), [])],
  dependencies: harness_dep, override_options: quick_build), timeout: 600)

variants = {}
foreach name, collector_dep : collector_deps
  arguments = ['-DVARIANT_' + name.split('-')[2].to_upper()]
  variants += {name: [collector_dep, arguments]}
  # The verifier's pauses could hide a race from a sanitizer or a schedule.
  if name in presets
    variants += {'unchecked-' + name: [collector_dep, arguments + ['-DVARIANT_UNCHECKED']]}
  endif
endforeach
# With all the combinations, each further option is tested too; see heap/variant.hpp.
foreach name, arguments : {
    'tiny-queues': ['-DVARIANT_TINY_QUEUES', '-DVARIANT_RECLAMATION=tc::Sweep<16>'],
    'no-generations': ['-DVARIANT_TINY_QUEUES', '-DVARIANT_RECLAMATION=tc::Sweep<64,tc::NoGenerations>'],
    'queued-refinement': ['-DVARIANT_TINY_QUEUES', '-DVARIANT_PAUSED',
                          '-DVARIANT_RECLAMATION=tc::PausedEvacuation<tc::QueuedRefinement<4>>'],
    'stop-the-world': ['-DVARIANT_STOP_THE_WORLD', '-DVARIANT_RECLAMATION=tc::Sweep<>'],
    'stop-the-world-paused': ['-DVARIANT_STOP_THE_WORLD', '-DVARIANT_PAUSED',
                              '-DVARIANT_RECLAMATION=tc::PausedEvacuation<>'],
    'brooks-word': ['-DVARIANT_BROOKS', '-DVARIANT_CONCURRENT',
      '-DVARIANT_RECLAMATION=tc::ConcurrentEvacuation<tc::BrooksForwarding,tc::FoldedUpdating>'],
    'folded-updating': ['-DVARIANT_TINY_QUEUES', '-DVARIANT_CONCURRENT',
      '-DVARIANT_RECLAMATION=tc::ConcurrentEvacuation<tc::HeaderForwarding,tc::FoldedUpdating>']}
  if not is_everyday
    variants += {name: [tricolor_dep, arguments]}
  endif
endforeach

# The everyday run has the presets, and each option or pair of policies is also in another variant.
# So `./dev test-all quick` leaves out the suite `repeated`.
repeated = presets + ['card-queue-concurrent', 'tams-queue-sweep', 'tams-finger-sweep',
                      'tams-finger-paused', 'tams-finger-concurrent', 'tiny-queues',
                      'stop-the-world']
foreach name, variant : variants
  if name.startswith('unchecked') and get_option('b_sanitize') == 'none'
    continue
  endif
  test(name, executable(name + '-test', 'heap/suite.cpp',
    dependencies: [harness_dep, variant[0]], cpp_args: variant[1], override_options: quick_build),
    suite: name in repeated ? 'repeated' : [], timeout: 1200)
endforeach

# Collected classes have ambiguous roots too, on the heap that sweeps.
foreach name, collector_dep : collector_deps
  if name in presets and not (is_everyday and name.endswith('sweep'))
    test(name + '-ambiguous',
      executable(name + '-ambiguous-test', 'heap/ambiguous.cpp', cpp_args: '-DVARIANT_AMBIGUOUS',
                 dependencies: [harness_dep, collector_dep], override_options: quick_build),
      suite: name.endswith('concurrent') ? 'repeated' : [], timeout: 1200)
  endif
endforeach

if get_option('full_size')
  foreach name, collector_dep : collector_deps
    test(name + '-full-size',
      executable(name + '-full-size', 'heap/full_size.cpp',
                 dependencies: [harness_dep, collector_dep], cpp_args: '-DVARIANT_FULL_SIZE'),
      suite: 'full-size', is_parallel: false, timeout: 1200)
  endforeach
endif

subdir('tools')
subdir('runtimes')
subdir('managed')
subdir('options')
subdir('api')
if not meson.is_cross_build() and host_machine.system() == 'linux'
  subdir('long')
  subdir('process')
  if not is_everyday
    subdir('errors')
  endif
endif
