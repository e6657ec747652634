# The page's files as lists of bytes, for html.c to include. The scripts become one, in this order.
html_parts = {
  'page': files('page.html'),
  'script': files('common.js', 'charts.js', 'detail.js', 'table.js', 'flame.js', 'main.js'),
  'style': files('style.css'),
}

html_bytes = []
foreach name, inputs : html_parts
  html_bytes += custom_target(name + '_bytes.h', input: inputs, output: name + '_bytes.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$@" | sed "s/[0-9][0-9]*/&,/g"', 'sh', '@INPUT@'],
    capture: true)
endforeach
