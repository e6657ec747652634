# Linked into both the preload and the tools. Each supplies the allocator of memory.h.
core_sources = files(
  'arena_reader.c',
  'array.c',
  'byte_set.c',
  'clock.c',
  'codec_decode.c',
  'codec_encode.c',
  'codec_profile.c',
  'counters.c',
  'cpu.c',
  'elf.c',
  'elf_debug.c',
  'figures.c',
  'frame.c',
  'glob.c',
  'hist.c',
  'human.c',
  'intern.c',
  'matcher.c',
  'names.c',
  'naming.c',
  'nearest.c',
  'overview.c',
  'page.c',
  'page_notes.c',
  'page_rows.c',
  'pattern.c',
  'presets.c',
  'printable.c',
  'profile.c',
  'quantity.c',
  'record.c',
  'regex.c',
  'rules.c',
  'schema.c',
  'settings.c',
  'settings_file.c',
  'settings_load.c',
  'snapshot.c',
  'snapshot_calls.c',
  'sparkline.c',
  'suggest.c',
  'summary.c',
  'syntax.c',
  'table.c',
  'tally.c',
  'terminal.c',
  'text.c',
  'view.c',
  'view_order.c',
)

demangler = cc.find_library('iberty', static: true, has_headers: 'libiberty/demangle.h')

core_lib = static_library('ptick-core', core_sources, dependencies: demangler,
  implicit_include_directories: false, # core/elf.h and its like must not hide libc's
  include_directories: includes, pic: true, gnu_symbol_visibility: 'hidden')
core_dep = declare_dependency(link_with: core_lib, include_directories: includes)

# The allocator for ordinary programs.
libc_memory_dep = declare_dependency(sources: files('memory_libc.c'), dependencies: core_dep)
