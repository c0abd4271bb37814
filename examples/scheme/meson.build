fs = import('fs')
prelude_text = ''
foreach part : ['lists', 'control', 'numbers', 'text', 'system']
  prelude_text += fs.read('prelude' / part + '.scm')
endforeach
prelude = configure_file(input: 'prelude/embed.cpp.in', output: 'prelude.cpp',
  configuration: {'TEXT': prelude_text})

scheme_options = ['optimization=2']
scheme_common = static_library('scheme-common', prelude, 'main.cpp', 'front/compiler.cpp',
  'front/datum.cpp', 'front/expander.cpp', 'front/numbers.cpp', 'front/port.cpp',
  dependencies: collector_list_dep, override_options: scheme_options, pic: false)

interpreters = []
foreach name, collector_dep : collector_deps
  interpreters += static_library('scheme-' + name, 'interpreter.cpp', dependencies: collector_dep,
    cpp_args: '-DSCHEME_PARTS=DefaultParts', override_options: scheme_options, pic: false)
endforeach
scheme = executable('scheme', link_whole: [scheme_common, interpreters], dependencies: tricolor_dep)

# mark-region again, on a heap that verifies each marking and poisons what is dead.
scheme_checked = executable('scheme-checked', 'interpreter.cpp', link_whole: scheme_common,
  dependencies: collector_deps['card-queue-sweep'], cpp_args: '-DSCHEME_PARTS=CheckedParts',
  override_options: scheme_options, build_by_default: false)

foreach part : ['language', 'errors', 'programs']
  test('scheme-' + part, find_program('python3'), args: [files('tests/test_' + part + '.py')],
    env: {'SCHEME': scheme.full_path(), 'SCHEME_CHECKED': scheme_checked.full_path(),
          'SCHEME_COLLECTORS': ' '.join(collector_deps.keys()), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [scheme, scheme_checked], suite: 'examples', timeout: 1800)
endforeach
