# Maps each combination's name to a dependency. A source file that is compiled with it gets that
# combination from chosen.hpp.
collector_list_dep = declare_dependency(include_directories: '..', dependencies: tricolor_dep)
presets = ['card-queue-sweep', 'card-queue-paused', 'tams-queue-concurrent']
compositions = {}
foreach liveness, liveness_policy : {'card': 'CardLiveness', 'tams': 'TamsLiveness'}
  foreach traversal, traversal_policy : {'queue': 'QueueTraversal', 'finger': 'FingerTraversal'}
    foreach reclamation, reclamation_policy : {'sweep': 'Sweep', 'paused': 'PausedEvacuation',
                                               'concurrent': 'ConcurrentEvacuation'}
      name = '-'.join(liveness, traversal, reclamation)
      if get_option('collectors').length() == 0 or name in get_option('collectors')
        compositions += {
          name: '@0@<>,@1@<>,@2@<>'.format(liveness_policy, traversal_policy, reclamation_policy)}
      endif
    endforeach
  endforeach
endforeach
foreach line : get_option('compositions')
  compositions += {line.split('=')[0]: line.split('=')[1]}
endforeach

collector_deps = {}
own_collector_deps = {}  # which only the benchmarks take
foreach name, policies : compositions
  collector = {name: declare_dependency(
    dependencies: collector_list_dep,
    compile_args: ['-DCOLLECTOR_NAME="@0@"'.format(name), '-DCOLLECTOR_POLICIES=' + policies,
                   '-DCOLLECTOR_NAMESPACE=on_' + name.underscorify()])}
  if name + '=' + policies in get_option('compositions')
    own_collector_deps += collector
  else
    collector_deps += collector
  endif
endforeach
