project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

executable('program', 'main.cpp', dependencies: dependency('tricolor'))
