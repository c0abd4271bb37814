ndebug_sides = []
foreach side, switch : {'debug': '-UNDEBUG', 'release': '-DNDEBUG'}
  ndebug_sides += static_library('ndebug-' + side, 'ndebug_side.cpp', dependencies: tricolor_dep,
    cpp_args: switch, override_options: ['optimization=0'])
endforeach

# Unoptimised, so that each inline function comes from whichever side is linked first.
foreach first, sides : {'debug': ndebug_sides, 'release': [ndebug_sides[1], ndebug_sides[0]]}
  name = 'ndebug-@0@-first'.format(first)
  test(name, executable(name + '-test', 'ndebug_test.cpp', link_whole: sides,
    dependencies: harness_dep, override_options: ['optimization=0']), timeout: 600)
endforeach
