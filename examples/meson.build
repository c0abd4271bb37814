foreach name : ['classes', 'dom', 'minimal', 'owners', 'persistent_map', 'frame_loop', 'own_policies', 'tiny_collector']
  test(name, executable(name, 'small' / name + '.cpp', dependencies: tricolor_dep,
                        override_options: ['optimization=0']), suite: 'examples')
endforeach
subdir('c')
subdir('scheme')
