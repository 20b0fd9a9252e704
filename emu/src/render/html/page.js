"use strict";
// `mod.rs` describes the data. Names from users' files only ever become text nodes or canvas text.
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const runs = data.programs.flatMap(({ lines, runs }) => runs.map((run) => ({ ...run, lines })));
const [timeline, flame] = [element("timeline"), element("flame")];
const [BAR, AXIS, ROW, MOST_ROWS, FEWEST_STOPS] = [34, 18, 17, 200, 12];
const isFault = data.verdicts.map((name) => name !== "exact" && name !== "unjudged");

let run; // the decoded run on show
let selected = 0;
let view = { start: 0, length: 1 }; // in stops, fractions included

function decode(source) {
  const place = source.stops;
  const verdict = Uint8Array.from(place, (index) => source.places[index][1]);
  const node = new Uint32Array(place.length);
  const stretches = source.stacks;
  for (let at = 0, stop = 0; at < stretches.length; stop += stretches[at], at += 2) {
    node.fill(stretches[at + 1], stop, stop + stretches[at]);
  }
  // Node 0 is the empty stack. `drawn` is a node's deepest ancestor that has a row.
  const tree = source.nodes;
  const nodes = [{ depth: 0, drawn: 0 }];
  for (let at = 0; at < tree.length; at += 2) {
    const [parent, frame] = [tree[at], source.frames[tree[at + 1]]];
    const depth = nodes[parent].depth + 1;
    nodes.push({ parent, frame, depth, drawn: depth > MOST_ROWS ? nodes[parent].drawn : nodes.length });
  }
  const rows = nodes.reduce((most, { drawn }) => Math.max(most, nodes[drawn].depth), 1);
  return { ...source, count: place.length, place, verdict, node, nodes, rows };
}

/** Sizes and clears a canvas. Coordinates are CSS pixels. */
function prepare(canvas, height) {
  const [width, ratio] = [canvas.clientWidth, devicePixelRatio];
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const stopAt = (x, width) => Math.min(run.count - 1, Math.floor(view.start + (x / width) * view.length));
const xOf = (stop, width) => ((stop - view.start) / view.length) * width;

function drawTimeline() {
  const [pen, width] = prepare(timeline, AXIS + BAR + 3);
  const colours = data.verdicts.map(colour);
  for (let x = 0; x < width; x++) {
    const first = stopAt(x, width);
    const end = Math.max(first + 1, x + 1 < width ? stopAt(x + 1, width) : stopAt(width, width) + 1);
    const counts = colours.map(() => 0);
    for (let stop = first; stop < end; stop++) counts[run.verdict[stop]]++;
    // A column's verdicts share its height, but one fault in a thousand stops must still show.
    const weights = counts.map((count) => count && Math.max(count / (end - first), 0.2));
    const total = weights.reduce((sum, weight) => sum + weight);
    let y = AXIS;
    weights.forEach((weight, verdict) => {
      if (!weight) return;
      pen.fillStyle = colours[verdict];
      pen.fillRect(x, y, 1, (BAR * weight) / total);
      y += (BAR * weight) / total;
    });
  }
  pen.fillStyle = colour("dim");
  const least = (view.length / width) * 100;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  for (let stop = Math.ceil(view.start / step) * step; stop < view.start + view.length; stop += step) {
    pen.fillRect(xOf(stop, width), 4, 1, AXIS - 4);
    pen.fillText(stop.toLocaleString("en"), xOf(stop, width) + 4, 9);
  }
  drawCursor(pen, width, AXIS, BAR + 3);
}

function drawFlame() {
  const [pen, width] = prepare(flame, run.rows * ROW);
  const ink = colour("ink");
  const fills = Object.fromEntries(["native", "glue", "script", "label"].map((kind) => [kind, colour(kind)]));
  const open = []; // for each row, the box that is still growing
  const close = (row, x) => {
    const { node, from } = open[row];
    const [name, kind] = run.nodes[node].frame;
    pen.fillStyle = fills[kind];
    pen.fillRect(from, row * ROW, x - from - (x - from > 3), ROW - 1);
    if (x - from < 24) return;
    const room = Math.floor((x - from - 6) / 6);
    pen.fillStyle = ink;
    pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, from + 3, (row + 0.5) * ROW, x - from - 6);
  };
  for (let x = 0; x <= width; x++) {
    const fresh = [];
    let node = x < width ? run.nodes[run.node[stopAt(x, width)]].drawn : 0;
    for (; node && open[run.nodes[node].depth - 1]?.node !== node; node = run.nodes[node].parent) {
      fresh.push({ node, from: x });
    }
    for (; open.length > run.nodes[node].depth; open.pop()) close(open.length - 1, x);
    open.push(...fresh.reverse());
  }
  drawCursor(pen, width, 0, run.rows * ROW);
}

function drawCursor(pen, width, top, height) {
  pen.strokeStyle = colour("ink");
  // It stands clear of the stop, so that it hides none even when a pixel holds a thousand.
  const [left, right] = [Math.floor(xOf(selected, width)), Math.ceil(xOf(selected + 1, width))];
  pen.strokeRect(left - 1.5, top - 1, right - left + 3, height + 2);
}

function setView(start, length) {
  length = Math.min(run.count, Math.max(FEWEST_STOPS, length));
  view = { start: Math.max(0, Math.min(run.count - length, start)), length };
  drawTimeline();
  drawFlame();
}

function zoom(factor, stop) {
  const length = Math.min(run.count, Math.max(FEWEST_STOPS, view.length * factor));
  setView(stop - ((stop - view.start) * length) / view.length, length);
}

function span(tone, text) {
  return Object.assign(document.createElement("span"), { className: tone, textContent: text });
}

function describe(stop) {
  const [name, verdict] = run.places[run.place[stop]];
  return `${name}, ${data.verdicts[verdict]}`;
}

/** A long run keeps the explanation of one stop for each instruction and verdict. */
function explain() {
  const alike = run.pages.filter(([stop]) => run.place[stop] === run.place[selected]);
  const [shown, lines] = alike.find(([stop]) => stop === selected) ??
    alike.find(([stop]) => run.node[stop] === run.node[selected]) ?? alike[0] ?? [];
  const note = [];
  if (shown !== selected) {
    note.push(`Stop ${selected} is at ${describe(selected)}. `);
    if (lines) note.push(`Below is stop ${shown}, at the same instruction and with the same verdict. `);
    if (run.command) {
      // Nothing can be added after --run, so such a command has a place for the number.
      const filled = run.command.replace(/^stepwind explain --stop N /, `stepwind explain --stop ${selected} `);
      const command = filled === run.command ? `${filled} --stop ${selected}` : filled;
      note.push("For this very stop, run ", span("command", command));
    }
  }
  element("note").replaceChildren(...note);
  const spans = (parts) => parts.flatMap((tone, at) => (at % 2 ? [] : [span(tone, parts[at + 1])]));
  element("explanation").replaceChildren(...(lines ?? []).flatMap((line) => [...spans(run.lines[line]), "\n"]));
}

function select(stop) {
  selected = Math.max(0, Math.min(run.count - 1, Math.floor(stop) || 0));
  const visible = selected >= view.start && selected + 1 <= view.start + view.length;
  setView(visible ? view.start : selected - view.length / 2, view.length);
  element("stop").value = selected;
  explain();
  history.replaceState(null, "", `#${element("run").value}/${selected}`);
}

/** The first stop of the next stretch of faults in this direction, if there is one. */
function fault(from, direction) {
  const begins = (stop) => isFault[run.verdict[stop]] && run.verdict[stop - 1] !== run.verdict[stop];
  for (let stop = from + direction; stop >= 0 && stop < run.count; stop += direction) {
    if (begins(stop)) return stop;
  }
}

function show(index, stop) {
  element("run").value = index;
  run = decode(runs[index]);
  document.title = `${run.title} - Stepwind`;
  element("warning").textContent = run.cut_short;
  const counts = data.verdicts.map(() => 0);
  run.verdict.forEach((verdict) => counts[verdict]++);
  const entry = (name, verdict) => (counts[verdict] ? [span(name, `${counts[verdict].toLocaleString("en")} ${name}`)] : []);
  element("legend").replaceChildren(...data.verdicts.flatMap(entry));
  view = { start: 0, length: run.count };
  select(stop ?? run.start ?? fault(-1, 1) ?? 0);
}

function followAddress() {
  const [, index, stop] = location.hash.match(/^#(\d+)\/(\d+)$/) ?? [];
  if (runs[index]) show(Number(index), Number(stop));
  else show(Math.max(0, runs.findIndex((each) => !each.as_expected)));
}

const keys = {
  ArrowLeft: () => select(selected - 1),
  ArrowRight: () => select(selected + 1),
  Home: () => select(0),
  End: () => select(run.count),
  p: () => select(fault(selected, -1) ?? selected),
  n: () => select(fault(selected, 1) ?? selected),
  "+": () => zoom(1 / 3, selected + 0.5),
  "=": () => zoom(1 / 3, selected + 0.5),
  "-": () => zoom(3, selected + 0.5),
  0: () => setView(0, run.count),
};

addEventListener("keydown", (event) => {
  const typing = event.target instanceof HTMLInputElement;
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});

for (const canvas of [timeline, flame]) {
  const under = (event) => stopAt(Math.max(0, event.clientX - canvas.getBoundingClientRect().left), canvas.clientWidth);
  let drag;
  canvas.onpointerdown = (event) => (drag = { x: event.clientX, start: view.start, moved: false });
  canvas.onpointermove = (event) => {
    if (drag && event.buttons && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      setView(drag.start + ((drag.x - event.clientX) / canvas.clientWidth) * view.length, view.length);
    }
    let node = run.nodes[run.node[under(event)]];
    const depth = canvas === flame ? Math.floor(event.offsetY / ROW) + 1 : 0;
    while (depth && node.depth > depth) node = run.nodes[node.parent];
    const frame = depth && node.depth === depth ? `${node.frame[0]} · ` : "";
    element("hover").textContent = `${frame}stop ${under(event)}: ${describe(under(event))}`;
  };
  canvas.onclick = (event) => drag?.moved || select(under(event));
  canvas.addEventListener("wheel", (event) => {
    // Over a flame chart too tall to fit, the wheel scrolls.
    if (canvas === flame && flame.clientHeight > element("flames").clientHeight && !event.ctrlKey) return;
    event.preventDefault();
    zoom(1.3 ** Math.sign(event.deltaY), under(event) + 0.5);
  }, { passive: false });
}

element("run").append(...runs.map((each, index) => new Option(`${each.as_expected ? "ok" : "FAIL"}  ${each.title}`, index)));
element("run").onchange = (event) => show(Number(event.target.value));
element("stop").onchange = (event) => select(Number(event.target.value));
element("previous-fault").onclick = keys.p;
element("next-fault").onclick = keys.n;
element("whole").onclick = keys[0];
addEventListener("resize", () => setView(view.start, view.length));
addEventListener("hashchange", followAddress);
followAddress();
