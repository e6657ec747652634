# Everything but main.c is a library, so that unit tests and fuzzers can link it.
tools_sources = files(
  'cmd_merge.c',
  'cmd_run.c',
  'command.c',
  'launch.c',
  'launch_descendants.c',
  'launch_environment.c',
  'launch_fallback.c',
  'launch_signals.c',
  'launch_watch.c',
  'locate.c',
  'options.c',
  'output_file.c',
  'profile_file.c',
  'program.c',
  'recording.c',
  'setting_options.c',
)

tools_dependencies = [
  cc.find_library('m'),
  collector_dep,
  core_dep,
  dependency('jansson'),
]

# locate.c finds the library from the executable, so that a prefix can be moved.
bindir_to_libdir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

tools_lib = static_library('ptick-tools', tools_sources, dependencies: tools_dependencies,
  c_args: '-DPTICK_BINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir))
tools_dep = declare_dependency(link_with: tools_lib,
  dependencies: [tools_dependencies, libc_memory_dep])

ptick = executable('ptick', 'main.c', dependencies: tools_dep, install: true)
