# Everything but main.c is a library, so that unit tests and fuzzers can link it.
tools_sources = files(
  'autosave.c',
  'cmd_collect.c',
  'cmd_compare.c',
  'cmd_counters.c',
  'cmd_ctl.c',
  'cmd_diff.c',
  'cmd_list.c',
  'cmd_merge.c',
  'cmd_report.c',
  'cmd_run.c',
  'cmd_top.c',
  'command.c',
  'compare/command_line.c',
  'compare/comparison.c',
  'compare/findings_json.c',
  'compare/findings_markdown.c',
  'compare/findings_text.c',
  'compare/gate.c',
  'compare/intake.c',
  'compare/judgement.c',
  'compare/ratio.c',
  'compare/rounds.c',
  'compare/wording.c',
  'launch.c',
  'launch_descendants.c',
  'launch_environment.c',
  'launch_fallback.c',
  'launch_signals.c',
  'launch_watch.c',
  'list/dependencies.c',
  'list/listing.c',
  'locate.c',
  'options.c',
  'output_file.c',
  'profile_file.c',
  'program.c',
  'recording.c',
  'remote.c',
  'report/callgrind.c',
  'report/chrome.c',
  'report/csv.c',
  'report/csv_cells.c',
  'report/folded.c',
  'report/format.c',
  'report/html.c',
  'report/imbalance.c',
  'report/json.c',
  'report/json_direct.c',
  'report/json_row.c',
  'report/json_values.c',
  'report/pprof.c',
  'report/prometheus.c',
  'report/ranges.c',
  'report/text.c',
  'report/text_sections.c',
  'report/timeline.c',
  'scrape.c',
  'setting_options.c',
  'source_lines.c',
  'symbolize.c',
  'top_board.c',
  'top_page.c',
  'top_screen.c',
)

tools_dependencies = [
  cc.find_library('m'),
  collector_dep,
  core_dep,
  dependency('gsl'),
  dependency('jansson'),
  dependency('ncursesw'),
  dependency('libdw'),
  plan_dep,
]

# locate.c finds the library from the executable, so that a prefix can be moved.
bindir_to_libdir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

subdir('report/html')

tools_lib = static_library('ptick-tools', tools_sources, html_bytes,
  dependencies: tools_dependencies,
  c_args: '-DPTICK_BINDIR_TO_LIBDIR="@0@"'.format(bindir_to_libdir))
tools_dep = declare_dependency(link_with: tools_lib,
  dependencies: [tools_dependencies, libc_memory_dep])

ptick = executable('ptick', 'main.c', dependencies: tools_dep, install: true)

subdir('bench')
