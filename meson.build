project('tricolor', 'cpp',
  version: '1.1.0',
  license: 'BSL-1.0',
  meson_version: '>= 0.61',
  default_options: ['cpp_std=c++20', 'c_std=c11', 'buildtype=release',
                    'warning_level=3', 'b_lundef=false'])

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wconversion', '-Wshadow', language: ['c', 'cpp'])

boost_version = '1.74'
# Later versions of Meson find no Boost that is only headers.
boost_dep = dependency('boost', version: '>= ' + boost_version, include_type: 'system', required: false)
boost_found = cpp.get_define('BOOST_VERSION', prefix: '#include <boost/version.hpp>',
                             dependencies: boost_dep).to_int()
assert(boost_found >= 100000 + 100 * boost_version.split('.')[1].to_int(),
       'tricolor needs Boost @0@ or later'.format(boost_version))
tricolor_dep = declare_dependency(
  include_directories: include_directories('include'),
  dependencies: [boost_dep, dependency('threads')])
meson.override_dependency('tricolor', tricolor_dep)
install_subdir('include/tricolor', install_dir: get_option('includedir'))
if get_option('library')
  subdir('library')
endif
subdir('packaging')

if meson.is_subproject()
  subdir_done()
endif

add_languages('c', native: false)
subdir('examples/collectors')
# A run on a few collectors is the everyday one, and leaves out what takes long.
is_everyday = get_option('collectors').length() != 0
if cpp.has_header('CLI/CLI.hpp', required: get_option('examples'))
  subdir('examples')
endif
if cpp.has_header('CLI/CLI.hpp', required: get_option('benchmarks'))
  subdir('benchmarks')
endif
if cpp.has_header('doctest/doctest.h', required: get_option('tests'))
  subdir('test')
endif
