program = static_library('search-trees', 'search_trees.c', dependencies: tricolor_dep)
foreach preset : ['G1Heap'] + (is_everyday ? [] : ['MarkRegionHeap', 'ShenandoahHeap'])
  test('c-on-' + preset, executable('search-trees-' + preset, 'heap.cpp', link_whole: program,
    cpp_args: '-DPRESET=' + preset, dependencies: tricolor_dep, override_options: ['optimization=0']),
    args: ['1000', '10466'], suite: 'examples')
endforeach
executable('search-trees-cpp', 'search_trees.cpp', cpp_args: '-DPRESET=G1Heap',
  dependencies: tricolor_dep, build_by_default: false)
