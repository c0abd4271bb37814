runtime_variants = {
  'sweep': ['-DVARIANT_POLICIES=CardLiveness<>,QueueTraversal<>,Sweep<>'],
  'paused': ['-DVARIANT_POLICIES=CardLiveness<>,QueueTraversal<>,PausedEvacuation<>'],
  'concurrent': ['-DVARIANT_POLICIES=TamsLiveness<>,QueueTraversal<>,ConcurrentEvacuation<>'],
  'incremental': ['-DVARIANT_POLICIES=CardLiveness<>,QueueTraversal<>,Sweep<>', '-DVARIANT_INCREMENTAL'],
  'folded': ['-DVARIANT_POLICIES=CardLiveness<>,FingerTraversal<>,ConcurrentEvacuation<BrooksForwarding,FoldedUpdating>'],
  'queued': ['-DVARIANT_POLICIES=TamsLiveness<>,FingerTraversal<>,PausedEvacuation<QueuedRefinement<4>>'],
  'stopped': ['-DVARIANT_POLICIES=CardLiveness<>,QueueTraversal<>,PausedEvacuation<>', '-DVARIANT_STOP_THE_WORLD']}

c_tests = files('c_test.cpp', 'c_interface.c', 'c_description.c', 'c_random.c')

# The everyday run has time for the composition with the most barriers.
foreach name, arguments : runtime_variants
  suite = name == 'concurrent' ? 'repeated' : []
  if not is_everyday or name == 'concurrent'
    test('owners-' + name, executable('owners-' + name + '-test', 'owners_test.cpp', cpp_args: arguments,
      dependencies: [harness_dep, json_dep], override_options: quick_build),
      suite: suite, timeout: 600)
  endif
  if name == 'concurrent' or (not is_everyday and name in ['sweep', 'paused'])
    test('c-' + name, executable('c-' + name + '-test', c_tests,
      cpp_args: arguments + ['-DVARIANT_UNCHECKED'], c_args: '-D_POSIX_C_SOURCE=200809L',
      dependencies: [harness_dep, json_dep], override_options: quick_build),
      suite: suite, timeout: 600)
  endif
endforeach
