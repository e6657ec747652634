// Histograms and percentile curves, all on logarithmic axes of whole decades.

const shapeOf = (probe) => probe.weighted_histogram ?? probe.histogram;
const decadeOf = (ns) => Math.log10(Math.max(ns, 1));

function axisOf(probes) {
  let low = Infinity;
  let high = 0;
  for (const probe of probes.filter((each) => each.timed)) {
    low = Math.min(low, Math.floor(decadeOf(probe.min_ns)));
    high = Math.max(high, Math.floor(decadeOf(probe.max_ns)) + 1);
  }
  if (!high) [low, high] = [0, 1];
  return { low, high, place: (ns) => Math.min(Math.max((decadeOf(ns) - low) / (high - low), 0), 1) };
}

function binsOf(probe, axis, number) {
  const bins = new Array(number).fill(0);
  for (const [low, high, calls] of shapeOf(probe)) {
    const middle = Math.min(Math.max((low + high) / 2, probe.min_ns), probe.max_ns);
    bins[Math.min(Math.floor(axis.place(middle) * number), number - 1)] += calls;
  }
  return bins;
}

// Heights go by the square root, and a single call shows, because the tail is the point.
function barsOf(bins, { left, bottom, width, height }) {
  const most = Math.max(...bins);
  const step = width / bins.length;
  const bars = bins.map((calls, i) => {
    const rise = Math.max(Math.sqrt(calls / most) * height, 1.5);
    return calls ? `M${left + i * step} ${bottom}v${-rise}h${step * 0.85}v${rise}z` : "";
  });
  return svg("path", { class: "bars", d: bars.join("") });
}

function sparkline(probe, axis) {
  const box = { left: 0, bottom: 16, width: 132, height: 16 };
  return svg("svg", { width: box.width, height: box.height, "aria-hidden": true },
    probe.timed ? barsOf(binsOf(probe, axis, 44), box) : null);
}

const PLOT = { left: 48, bottom: 170, width: 400, height: 134 };
const plotX = (fraction) => PLOT.left + fraction * PLOT.width;
const plotY = (fraction) => PLOT.bottom - fraction * PLOT.height;
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

const columnRule = (fraction, text) => [
  svg("path", { class: "grid", d: `M${plotX(fraction)} ${PLOT.bottom}v${-PLOT.height}` }),
  label(plotX(fraction), PLOT.bottom + 14, "middle", text),
];

const rowRule = (fraction, text) => [
  svg("path", { class: "grid", d: `M${PLOT.left} ${plotY(fraction)}h${PLOT.width}` }),
  label(PLOT.left - 6, plotY(fraction) + 3, "end", text),
];

function decadeRules(axis, rule) {
  const rules = [];
  const step = Math.ceil((axis.high - axis.low) / 7);
  for (let decade = axis.low; decade <= axis.high; decade += step)
    rules.push(...rule(axis.place(10 ** decade), roundTime(10 ** decade)));
  return rules;
}

const chart = (caption, ...parts) =>
  svg("svg", { class: "chart", viewBox: "0 0 480 190", role: "img", "aria-label": caption },
    svg("text", { class: "caption", x: 0, y: 16 }, caption), ...parts);

function histogram(probe) {
  const axis = axisOf([probe]);
  const bins = binsOf(probe, axis, Math.min((axis.high - axis.low) * 30, 90));
  const most = Math.max(...bins);
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
  const guide = (ns, anchor, text) => [
    svg("path", { class: "guide", d: `M${plotX(axis.place(ns))} ${PLOT.bottom}v${-PLOT.height}` }),
    label(plotX(axis.place(ns)), plotY(1) - 4, anchor, text),
  ];
  const tips = bins.map((calls, i) => {
    const [from, to] = [i, i + 1].map((edge) => time(10 ** (axis.low + (axis.high - axis.low) * edge / bins.length)));
    const box = { x: plotX(i / bins.length), y: plotY(1), width: PLOT.width / bins.length, height: PLOT.height };
    return svg("rect", { class: "tip", ...box }, svg("title", {}, `${from} to ${to}: ${plural(calls, "call")}`));
  });
  return chart("Calls by duration", decadeRules(axis, columnRule), rowRule(0, "0"),
    most >= 4 ? rowRule(0.5, compact(most / 4)) : null, rowRule(1, compact(most)), barsOf(bins, PLOT),
    guide(probe.p50_ns, "end", "p50\u00a0"), guide(probe.p99_ns, "start", "\u00a0p99"), tips);
}

// Each step to the right adds a nine: p90, p99, p99.9.
function percentileCurve(probe) {
  const axis = axisOf([probe]);
  const all = shapeOf(probe).reduce((sum, bucket) => sum + bucket[2], 0);
  const nines = Math.max(Math.ceil(Math.log10(all)), 1);
  const rules = [columnRule(0, "min"), columnRule(Math.log10(2) / nines, nines < 5 ? "p50" : "")];
  for (let i = 1; i <= nines; i += Math.ceil(nines / 6))
    rules.push(columnRule(i / nines, i === 1 ? "p90" : `p99${i > 2 ? "." + "9".repeat(i - 2) : ""}`));
  let rest = all;
  let path = `M${plotX(0)} ${plotY(axis.place(probe.min_ns))}`;
  for (const [low, high, calls] of shapeOf(probe)) {
    rest -= calls;
    const ns = rest ? Math.max((low + high) / 2, probe.min_ns) : probe.max_ns;
    path += `V${plotY(axis.place(ns))}H${plotX(rest ? Math.log10(all / rest) / nines : 1)}`;
  }
  return chart("Duration by percentile", rules.flat(), decadeRules(axis, rowRule),
    svg("path", { class: "curve", d: path }));
}
