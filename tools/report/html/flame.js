// The call tree as a flame graph, roots on top. A frame is as wide as its self time and its children.

const FRAME_HEIGHT = 24;
const THINNEST = 0.001;
const flameRoot = { title: "all", parent: null, depth: 0, ns: 0, children: [] };
const flameButtons = new Map();

function growFlame() {
  const groups = new Map();
  const grow = (parent, frame) => {
    Object.assign(frame, { parent, depth: parent.depth + 1, ns: frame.self_ns ?? 0, children: [] });
    parent.children.push(frame);
    return frame;
  };
  for (const frame of report.tree) {
    if (frame.group && !groups.has(frame.group)) groups.set(frame.group, grow(flameRoot, { title: frame.group }));
    grow(report.tree[frame.parent] ?? groups.get(frame.group) ?? flameRoot, frame);
  }
  for (const frame of [...groups.values(), ...report.tree].reverse()) frame.parent.ns += frame.ns;
}

function describeFrame(frame) {
  const whole = `${frame.title}: ${time(frame.ns)}, ${percent(frame.ns / flameRoot.ns)} of all`;
  if (!frame.calls) return whole;
  return `${whole}; ${plural(frame.calls, "call")}, self ${time(frame.self_ns)}, ` +
    `p50 ${time(frame.p50_ns)}, p99 ${time(frame.p99_ns)}`;
}

function moveInFlame(event, frame) {
  const shown = (frames) => frames.filter((each) => flameButtons.has(each));
  const siblings = shown(frame.parent?.children ?? []);
  const moves = {
    ArrowUp: frame.parent,
    ArrowDown: shown(frame.children)[0],
    ArrowLeft: siblings[siblings.indexOf(frame) - 1],
    ArrowRight: siblings[siblings.indexOf(frame) + 1],
  };
  if (event.key === "Escape") zoomAndFocus(flameRoot);
  if (!(event.key in moves)) return;
  event.preventDefault();
  flameButtons.get(moves[event.key])?.focus();
}

function addFrame(frame, left, width, above) {
  const button = html("button", {
    type: "button",
    tabindex: -1,
    class: above ? "above" : "",
    title: describeFrame(frame),
    style: `left:${left * 100}%;width:${width * 100}%;top:${frame.depth * FRAME_HEIGHT}px;--hue:${hueOf(frame.title)}`,
  }, width > 0.015 ? frame.title : null);
  button.onclick = () => zoomAndFocus(frame);
  button.onkeydown = (event) => moveInFlame(event, frame);
  button.onfocus = button.onmouseenter = () => { byId("flame-note").textContent = button.title; };
  flameButtons.set(frame, button);
  byId("flame").append(button);
}

function zoom(top) {
  flameButtons.clear();
  byId("flame").replaceChildren();
  for (let frame = top.parent; frame; frame = frame.parent) addFrame(frame, 0, 1, true);
  const queue = [[top, 0]];
  for (let [frame, left] of queue) {
    addFrame(frame, left, frame.ns / top.ns, frame === flameRoot);
    for (const child of frame.children) {
      if (child.ns / top.ns >= THINNEST) queue.push([child, left]);
      left += child.ns / top.ns;
    }
  }
  flameButtons.get(top).tabIndex = 0;
  byId("flame").style.height = `${(queue.at(-1)[0].depth + 1) * FRAME_HEIGHT}px`;
  byId("flame-reset").disabled = top === flameRoot;
}

function zoomAndFocus(frame) {
  zoom(frame);
  flameButtons.get(frame).focus();
  const probe = report.probes.find((each) => each.title === frame.title);
  if (probe && !probe.group) choose(probe);
}

function startFlame() {
  growFlame();
  byId("flame-section").hidden = !flameRoot.ns;
  if (!flameRoot.ns) return;
  const sampled = report.probes.some(isEstimate) ? "Sampled calls only. " : "";
  byId("flame-note").textContent = `${sampled}Click a frame to zoom, or use the arrow keys, Enter and Escape.`;
  byId("flame-reset").onclick = () => zoomAndFocus(flameRoot);
  zoom(flameRoot);
}
