# Programs as users write them. A change that they need is a break, and goes in CHANGELOG.md.
test('api', executable('api-test', 'enum_api.cpp', 'heap_api.cpp', 'parts_api.cpp', 'policy_api.cpp',
  'runtime_api.cpp',
  dependencies: [harness_dep, json_dep], override_options: quick_build), timeout: 600)
