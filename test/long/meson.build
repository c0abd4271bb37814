# ./dev builds these by name, such as test/long/soak-card-queue-sweep.
long_check = {'build_by_default': false, 'override_options': ['optimization=1']}
schedule = static_library('schedule', 'schedule.cpp', kwargs: long_check)

# The four combinations that share a reclamation each get another encoding.
models = {'card-queue': 'TaggedModel', 'card-finger': 'NanBoxedModel',
          'tams-queue': 'PlainModel', 'tams-finger': 'CompressedModel'}

long_variants = variants + {
  'own-paused': [collector_list_dep, ['-DVARIANT_OWN_PARTS', '-DVARIANT_TRAVERSAL=tc::QueueTraversal<>',
                                      '-DVARIANT_RECLAMATION=tc::PausedEvacuation<>']],
  'own-concurrent': [collector_list_dep,
    ['-DVARIANT_OWN_PARTS', '-DVARIANT_TRAVERSAL=example::BlockTraversal<>',
     '-DVARIANT_RECLAMATION=tc::ConcurrentEvacuation<>']],
  'example-semispace': [collector_list_dep, ['-DVARIANT_SEMISPACE']],
  'ambiguous-semispace': [collector_list_dep, ['-DVARIANT_SEMISPACE', '-DVARIANT_AMBIGUOUS']]}
foreach name, collector_dep : collector_deps
  if name in presets
    long_variants += {'ambiguous-' + name: [collector_dep, ['-DVARIANT_AMBIGUOUS']]}
  endif
endforeach

foreach name, variant : long_variants
  model = models.get(name.split('-')[0] + '-' + name.split('-')[1], 'TaggedModel')
  foreach check, arguments : {'soak': [], 'schedules': [], 'faults': ['-DVARIANT_UNCHECKED']}
    if check == 'faults' and (name.startswith('unchecked') or name.startswith('ambiguous'))
      continue
    endif
    executable(check + '-' + name, check + '.cpp', kwargs: long_check,
      link_with: check == 'schedules' ? schedule : [], dependencies: [harness_dep, variant[0]],
      cpp_args: variant[1] + arguments + ['-DVARIANT_MODEL=' + model])
  endforeach
endforeach

foreach name, arguments : runtime_variants
  executable('schedules-owners-' + name, 'owner_schedules.cpp', kwargs: long_check,
    link_with: schedule, dependencies: harness_dep, cpp_args: arguments)
  executable('soak-owners-' + name, '../runtimes/owners_test.cpp', kwargs: long_check,
    dependencies: [harness_dep, json_dep], cpp_args: arguments)
endforeach

# With the checks, C would take none of its fast paths.
foreach name : ['sweep', 'paused', 'concurrent']
  arguments = runtime_variants[name] + ['-DVARIANT_UNCHECKED']
  executable('schedules-c-' + name, 'c_schedules.cpp', 'c_random_scheduled.c', kwargs: long_check,
    link_with: schedule, dependencies: [harness_dep, json_dep], cpp_args: arguments)
  executable('soak-c-' + name, c_tests, kwargs: long_check, c_args: '-D_POSIX_C_SOURCE=200809L',
    dependencies: [harness_dep, json_dep], cpp_args: arguments)
endforeach

foreach name, arguments : {'classes': [], 'classes-checked': ['-DTRICOLOR_MANAGED_CHECKED']}
  executable('schedules-' + name, 'class_schedules.cpp', kwargs: long_check,
    link_with: schedule, dependencies: harness_dep, cpp_args: arguments)
  executable('soak-' + name, '../managed/managed_test.cpp', kwargs: long_check,
    dependencies: [harness_dep, json_dep], cpp_args: arguments)
endforeach
