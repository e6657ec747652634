# The unit tests: tests/unit/test_NAME.c. pytest runs them with the rest (tools/dev test).
unit_tests = [
  'bench',
  'clock',
  'codec',
  'comparison',
  'culprits',
  'elf',
  'hist',
  'pattern',
  'printable',
  'regex',
  'relocator',
  'rules',
  'settings',
  'store',
]

cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found() or meson.is_subproject()
  subdir_done()
endif

foreach name : ['long_run', 'make_profile']
  executable(name, 'bench/@0@.c'.format(name), dependencies: tools_dep)
endforeach

unit_dependencies = [
  bench_dep,
  cmocka,
  # cmocka 2 deprecates assert_in_range, and cmocka 1 lacks what replaces it.
  declare_dependency(compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS'),
  tools_dep,
]

foreach name : unit_tests
  test(name, executable('test_' + name, 'unit/test_@0@.c'.format(name),
                        dependencies: unit_dependencies),
       workdir: meson.project_source_root(), timeout: 120)
endforeach

if get_option('fuzzers')
  subdir('fuzz')
endif
