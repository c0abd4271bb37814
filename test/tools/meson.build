json_dep = dependency('nlohmann_json', required: get_option('tests'), disabler: true,
                      include_type: 'system')

test('tools', executable('tools-test', 'tools_test.cpp',
  dependencies: [harness_dep, json_dep], override_options: quick_build), timeout: 600)
