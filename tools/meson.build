# Everything but main.c is a library, so that unit tests and fuzzers can link it.
tools_sources = files(
  'cmd_merge.c',
  'command.c',
  'options.c',
  'output_file.c',
  'profile_file.c',
)

tools_dependencies = [
  cc.find_library('m'),
  core_dep,
  dependency('jansson'),
]

tools_lib = static_library('ptick-tools', tools_sources, dependencies: tools_dependencies)
tools_dep = declare_dependency(link_with: tools_lib,
  dependencies: [tools_dependencies, libc_memory_dep])

ptick = executable('ptick', 'main.c', dependencies: tools_dep, install: true)
