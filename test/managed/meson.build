# The scan of the stack has to hold at each level of optimisation; `./dev levels` tries them all.
test('managed-checked', executable('managed-checked-test', 'managed_test.cpp',
  cpp_args: '-DTRICOLOR_MANAGED_CHECKED', dependencies: [harness_dep, json_dep],
  override_options: quick_build), timeout: 600)
if not is_everyday
  test('managed', executable('managed-test', 'managed_test.cpp',
    dependencies: [harness_dep, json_dep], override_options: quick_build), timeout: 600)
endif
