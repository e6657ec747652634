collector_sources = files(
  'arenas.c',
  'collector.c',
  'control.c',
  'fold.c',
  'image.c',
  'roster.c',
  'server.c',
  'socket.c',
  'store.c',
  'system.c',
)

collector_dependencies = [core_dep, dependency('libevent_core')]

collector_lib = static_library('ptick-collector', collector_sources,
  dependencies: collector_dependencies)
collector_dep = declare_dependency(link_with: collector_lib, dependencies: collector_dependencies)
