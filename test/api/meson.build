# Programs as users write them. Each release has to keep compiling them, so only add to them.
test('api', executable('api-test', 'enum_api.cpp', 'heap_api.cpp', 'parts_api.cpp',
  dependencies: [harness_dep, json_dep], override_options: quick_build), timeout: 600)
