# Linked into both the preload and the tools. Each supplies the allocator of memory.h.
core_sources = files(
  'arena_reader.c',
  'array.c',
  'clock.c',
  'codec_decode.c',
  'codec_encode.c',
  'codec_profile.c',
  'figures.c',
  'frame.c',
  'hist.c',
  'human.c',
  'intern.c',
  'naming.c',
  'nearest.c',
  'overview.c',
  'page.c',
  'page_notes.c',
  'page_rows.c',
  'printable.c',
  'profile.c',
  'record.c',
  'schema.c',
  'snapshot.c',
  'snapshot_calls.c',
  'sparkline.c',
  'summary.c',
  'table.c',
  'tally.c',
  'terminal.c',
  'text.c',
  'view.c',
  'view_order.c',
)

core_lib = static_library('ptick-core', core_sources,
  include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden')
core_dep = declare_dependency(link_with: core_lib, include_directories: includes)

# The allocator for ordinary programs.
libc_memory_dep = declare_dependency(sources: files('memory_libc.c'), dependencies: core_dep)
