fs = import('fs')
prelude_text = ''
foreach part : ['lists', 'control', 'numbers', 'text', 'system', 'threads']
  prelude_text += fs.read('prelude' / part + '.scm')
endforeach
prelude = configure_file(input: 'prelude/embed.cpp.in', output: 'prelude.cpp',
  configuration: {'TEXT': prelude_text})

json_dep = dependency('nlohmann_json', required: get_option('tests').enabled(),
  include_type: 'system')
tools_dep = declare_dependency(dependencies: json_dep,
  compile_args: '-DSCHEME_HAS_TOOLS=@0@'.format(json_dep.found().to_int()))

scheme_options = ['optimization=' + (is_everyday and get_option('tests').enabled() ? '1' : '2')]
scheme_front = static_library('scheme-front', 'front/compiler.cpp', 'front/datum.cpp',
  'front/expander.cpp', 'front/numbers.cpp', 'front/port.cpp',
  host_machine.system() == 'windows' ? 'front/system_windows.cpp' : 'front/system_posix.cpp',
  override_options: scheme_options, pic: false)
# Optimising CLI11 takes long. This is linked last, so shared inline functions come from the others.
scheme_main = static_library('scheme-main', prelude, 'main.cpp', pic: false,
  dependencies: [collector_list_dep, tools_dep], override_options: ['optimization=0'])

interpreters = []
foreach name, collector_dep : collector_deps
  interpreters += static_library('scheme-' + name, 'interpreter.cpp',
    dependencies: [collector_dep, tools_dep], cpp_args: '-DSCHEME_PARTS=DefaultParts',
    override_options: scheme_options, pic: false)
endforeach
scheme = executable('scheme', link_whole: [interpreters, scheme_front, scheme_main],
  dependencies: tricolor_dep)

# For the tests: the presets again, on heaps that verify each collection and poison what is dead.
if get_option('tests').disabled()
  subdir_done()
endif
checked = []
foreach name : ['card-queue-sweep', 'card-queue-paused', 'tams-queue-concurrent']
  assert(name in collector_deps, 'the Scheme tests need ' + name + ' among the collectors')
  checked += static_library('scheme-checked-' + name, 'interpreter.cpp', pic: false,
    dependencies: [collector_deps[name], tools_dep], cpp_args: '-DSCHEME_PARTS=CheckedParts',
    override_options: ['optimization=1'])
endforeach
scheme_checked = executable('scheme-checked', link_whole: [checked, scheme_front, scheme_main],
  dependencies: tricolor_dep)

if cpp.has_header('doctest/doctest.h', required: get_option('tests'))
  # The fuzz target is compiled too, so that it cannot rot.
  front_test = executable('scheme-front-test', 'tests/front_test.cpp', 'fuzz/properties.cpp',
    'fuzz/fuzz_front.cpp', link_with: scheme_front, override_options: ['optimization=1'],
    cpp_args: '-DSCHEME_SOURCES="@0@"'.format(meson.current_source_dir()))
  test('scheme-front', front_test, suite: 'examples', timeout: 300)
endif

parts = ['programs']
# The others use terminals, devices and limits of POSIX.
if host_machine.system() != 'windows'
  parts += ['language', 'errors', 'repl', 'threads'] + (json_dep.found() ? ['tools'] : [])
endif
foreach part : parts
  test('scheme-' + part, find_program('python3'), args: [files('tests/test_' + part + '.py')],
    env: {'SCHEME': scheme.full_path(), 'SCHEME_CHECKED': scheme_checked.full_path(),
          'SCHEME_COLLECTORS': ' '.join(collector_deps.keys()), 'PYTHONDONTWRITEBYTECODE': '1',
          'SCHEME_WORD_BYTES': cpp.sizeof('void*').to_string()},
    depends: [scheme, scheme_checked], suite: 'examples', timeout: 1800)
endforeach
