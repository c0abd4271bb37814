# Templates, because Meson's generators need CMake itself, or an option to be relocatable.

# Both packages find the prefix from where they lie, unless they were installed outside it.
if import('fs').is_absolute(get_option('datadir'))
  data_to_prefix = get_option('prefix')
else
  data_to_prefix = '.'
  foreach name : get_option('datadir').split('/')
    if name not in ['', '.']
      data_to_prefix = data_to_prefix == '.' ? '..' : data_to_prefix / '..'
    endif
  endforeach
endif

# Joining to an absolute path gives that path.
values = {
  'version': meson.project_version(),
  'boost_version': boost_version,
  'pc_prefix': '${pcfiledir}/..' / data_to_prefix,
  'pc_includedir': '${prefix}' / get_option('includedir'),
  'cmake_includedir': '${CMAKE_CURRENT_LIST_DIR}/../..' / data_to_prefix / get_option('includedir'),
  'pc_libdir': '${prefix}' / get_option('libdir'),
  'cmake_libdir': '${CMAKE_CURRENT_LIST_DIR}/../..' / data_to_prefix / get_option('libdir')}

packages = {'tricolor.pc': 'pkgconfig', 'tricolor-config.cmake': 'cmake/tricolor',
            'tricolor-config-version.cmake': 'cmake/tricolor'}
if get_option('library')
  packages += {'tricolor-precompiled.pc': 'pkgconfig', 'tricolor-precompiled.cmake': 'cmake/tricolor'}
endif

foreach file, folder : packages
  configure_file(input: file + '.in', output: file, configuration: values,
                 install_dir: get_option('datadir') / folder)
endforeach
