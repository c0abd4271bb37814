# The optional library; include/tricolor/heap/precompiled.hpp says what is in it.
sources = ['references.cpp']
foreach macro, config : {'MARK_REGION': 'MarkRegionConfig', 'G1': 'G1Config',
                         'SHENANDOAH': 'ShenandoahConfig'}
  foreach alignment : [8, 16]
    sources += configure_file(input: 'preset.cpp.in',
      output: '@0@_@1@.cpp'.format(macro.to_lower(), alignment),
      configuration: {'MACRO': macro, 'CONFIG': config, 'ALIGNMENT': alignment})
  endforeach
endforeach

precompiled_dep = declare_dependency(
  compile_args: '-DTRICOLOR_PRECOMPILED',
  dependencies: tricolor_dep,
  link_with: static_library('tricolor', sources, dependencies: tricolor_dep,
                            cpp_args: '-DTRICOLOR_PRECOMPILED', install: not meson.is_subproject()))
meson.override_dependency('tricolor-precompiled', precompiled_dep)
