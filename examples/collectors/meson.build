# Maps each combination's name to a dependency. A source file that is compiled with it gets that
# combination from chosen.hpp.
collector_list_dep = declare_dependency(include_directories: '..', dependencies: tricolor_dep)
presets = ['card-queue-sweep', 'card-queue-paused', 'tams-queue-concurrent']
collector_deps = {}
foreach liveness, liveness_policy : {'card': 'CardLiveness', 'tams': 'TamsLiveness'}
  foreach traversal, traversal_policy : {'queue': 'QueueTraversal', 'finger': 'FingerTraversal'}
    foreach reclamation, reclamation_policy : {'sweep': 'Sweep', 'paused': 'PausedEvacuation',
                                               'concurrent': 'ConcurrentEvacuation'}
      name = '-'.join(liveness, traversal, reclamation)
      if get_option('collectors').length() != 0 and name not in get_option('collectors')
        continue
      endif
      collector_deps += {name: declare_dependency(
        dependencies: collector_list_dep,
        compile_args: ['-DCOLLECTOR_NAME="@0@"'.format(name),
                       '-DCOLLECTOR_NAMESPACE=' + name.underscorify(),
                       '-DCOLLECTOR_LIVENESS=' + liveness_policy,
                       '-DCOLLECTOR_TRAVERSAL=' + traversal_policy,
                       '-DCOLLECTOR_RECLAMATION=' + reclamation_policy])}
    endforeach
  endforeach
endforeach
