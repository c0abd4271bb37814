if is_everyday
  subdir_done()
endif

foreach heap : ['G1Heap', 'MarkRegionHeap', 'ShenandoahHeap']
  sides = []
  foreach side, switch : {'debug': '-UNDEBUG', 'release': '-DNDEBUG'}
    sides += static_library('ndebug-@0@-@1@'.format(heap, side), 'ndebug_side.cpp',
      dependencies: tricolor_dep, cpp_args: [switch, '-DPRESET=' + heap],
      override_options: ['optimization=0'])
  endforeach

  # Unoptimised, so that each inline function comes from whichever side is linked first.
  foreach first, linked : {'debug': sides, 'release': [sides[1], sides[0]]}
    name = 'ndebug-@0@-@1@-first'.format(heap, first)
    test(name, executable(name + '-test', 'ndebug_test.cpp', link_whole: linked,
      dependencies: harness_dep, override_options: ['optimization=0']),
      suite: heap == 'G1Heap' ? [] : 'repeated', timeout: 600)
  endforeach
endforeach

test('own-parts', executable('own-parts-test', 'own_parts_test.cpp',
  dependencies: harness_dep, override_options: quick_build + ['cpp_eh=none', 'cpp_rtti=false']))

foreach name : ['seams', 'policies']
  test(name, executable(name + '-test', name + '_test.cpp',
    dependencies: [harness_dep, collector_list_dep], override_options: quick_build), timeout: 600)
endforeach

foreach name : ['plans', 'parts']
  test('example-' + name, executable('check-' + name,
    meson.project_source_root() / 'examples/policies/check_' + name + '.cpp',
    dependencies: tricolor_dep, override_options: quick_build), timeout: 600)
endforeach
