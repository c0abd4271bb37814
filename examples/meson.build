foreach name : ['minimal', 'persistent_map', 'frame_loop', 'own_policies', 'tiny_collector']
  test(name, executable(name, 'small' / name + '.cpp', dependencies: tricolor_dep,
                        override_options: ['optimization=0']), suite: 'examples')
endforeach
foreach name : ['plans', 'parts']
  test('example-' + name, executable('check-' + name, 'policies/check_' + name + '.cpp',
    dependencies: tricolor_dep, override_options: ['optimization=0']), suite: 'examples', timeout: 300)
endforeach
subdir('scheme')
