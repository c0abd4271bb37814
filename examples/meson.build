test('minimal', executable('minimal-example', 'minimal/minimal.cpp', dependencies: tricolor_dep),
  suite: 'examples')
subdir('scheme')
