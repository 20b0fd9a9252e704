// Draws the timeline and the flame chart, and keeps the part of the run that is in view.

const [AXIS, FLAGS] = [16, 10];
/** The height of a stop's bar, by its rank. */
const BARS = [10, 22, 38];
const [ROW, LEAST_NAMED_ROW, TALLEST_FLAME] = [17, 11, 400];
const FEWEST_STOPS = 12;
const FRAME_KINDS = { native: "native code", glue: "JIT code or glue", script: "script", label: "label" };

let view = { start: 0, length: 1 }; // in stops, fractions included
let rowHeight = ROW;

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const stopAt = (x, width) => Math.min(recording.count - 1, Math.floor(view.start + (x / width) * view.length));
const xOf = (stop, width) => ((stop - view.start) / view.length) * width;
const isInView = (stop) => stop + 0.5 >= view.start && stop + 0.5 <= view.start + view.length;

/** The stops in a column of pixels, as first and end. */
function column(x, width) {
  const first = stopAt(x, width);
  return [first, Math.max(first + 1, x + 1 < width ? stopAt(x + 1, width) : Math.ceil(view.start + view.length))];
}

/** Sizes and clears a canvas. Coordinates are CSS pixels. */
function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  const [width, ratio] = [canvas.clientWidth, devicePixelRatio];
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

function drawTimeline() {
  const base = AXIS + FLAGS + BARS[2];
  const [pen, width] = prepare(element("timeline"), base + 2);
  const [colours, ink] = [MARKS.map((mark) => colour(mark.verdict)), colour("ink")];
  for (let x = 0; x < width; x++) {
    const present = MARKS.map(() => false);
    for (let [stop, end] = column(x, width); stop < end; stop++) present[recording.mark[stop]] = true;
    // Each rank stands on those below it, so that one fault among a thousand stops still shows.
    let floor = 0;
    BARS.forEach((height, rank) => {
      const fills = colours.filter((_, mark) => present[mark] && MARKS[mark].rank === rank);
      const part = (height - floor) / fills.length;
      for (const fill of fills) {
        pen.fillStyle = fill;
        pen.fillRect(x, base - (floor += part), 1, part);
      }
      if (rank === 2 && fills.length) {
        pen.fillStyle = ink;
        pen.fillRect(x - 2, AXIS + 2, 5, FLAGS - 5);
      }
    });
  }
  drawAxis(pen, width);
  drawCursor(pen, width, AXIS + FLAGS, BARS[2]);
}

function drawAxis(pen, width) {
  pen.fillStyle = colour("dim");
  const least = (view.length / width) * 80;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  for (let stop = Math.abs(Math.ceil(view.start / step)) * step; stop < view.start + view.length; stop += step) {
    const [x, label] = [Math.floor(xOf(stop, width)), grouped(stop)];
    pen.fillRect(x, 2, 1, AXIS - 3);
    if (x + 4 + pen.measureText(label).width <= width) pen.fillText(label, x + 4, 8);
  }
}

/** However deep the stack, all of it is drawn: the rows get thinner. */
function drawFlame() {
  const height = Math.min(TALLEST_FLAME, recording.depth * ROW);
  const [pen, width] = prepare(element("flame"), height);
  const { nodes, node: nodeOf } = recording;
  const deepest = Array.from({ length: width }, (_, x) => {
    let best = nodes[0];
    for (let [stop, end] = column(x, width); stop < end; stop++) {
      if (nodes[nodeOf[stop]]?.depth > best.depth) best = nodes[nodeOf[stop]];
    }
    return best;
  });
  const rows = deepest.reduce((most, node) => Math.max(most, node.depth), 1);
  rowHeight = Math.min(ROW, height / rows);
  element("depth").textContent = rowHeight < LEAST_NAMED_ROW ? `${grouped(rows)} deep: point at a row for its name` : "";

  const colours = Object.fromEntries([...Object.keys(FRAME_KINDS), "ink"].map((name) => [name, colour(name)]));
  const open = []; // for each row, the box that is still growing
  for (let x = 0; x <= width; x++) {
    const fresh = [];
    let node = deepest[x] ?? nodes[0];
    for (; node.depth && open[node.depth - 1]?.box !== node.box; node = node.parent) fresh.push(node.box);
    while (open.length > node.depth) drawBox(pen, colours, open.pop(), x);
    while (fresh.length) open.push({ box: fresh.pop(), from: x });
  }
  drawCursor(pen, width, 0, height);
}

function drawBox(pen, colours, { box, from }, to) {
  const [top, width] = [(box.depth - 1) * rowHeight, to - from];
  const isOutlined = width > 3 && rowHeight > 4;
  pen.fillStyle = pen.strokeStyle = colours[box.kind];
  pen.globalAlpha = isOutlined ? 0.25 : 1;
  pen.fillRect(from, top, width - isOutlined, rowHeight - (rowHeight > 4));
  pen.globalAlpha = 1;
  if (isOutlined) pen.strokeRect(from + 0.5, Math.round(top) + 0.5, width - 2, Math.round(top + rowHeight) - Math.round(top) - 2);
  if (width < 24 || rowHeight < LEAST_NAMED_ROW) return;
  const room = Math.floor((width - 6) / 6);
  const name = box.name.length > room ? `${box.name.slice(0, room - 1)}…` : box.name;
  pen.fillStyle = colours.ink;
  pen.fillText(name, from + 3, top + rowHeight / 2, width - 6);
}

function drawCursor(pen, width, top, height) {
  pen.strokeStyle = colour("ink");
  // It stands clear of the stop, so that it hides none even when a pixel holds a thousand.
  const [left, right] = [Math.floor(xOf(selected, width)), Math.ceil(xOf(selected + 1, width))];
  if (selected < recording.count) pen.strokeRect(left - 1.5, top - 1.5, right - left + 3, height + 3);
}

function drawLegends() {
  const counts = MARKS.map(() => 0);
  for (const mark of recording.mark) counts[mark]++;
  const marks = MARKS.map((mark, at) => ({ ...mark, count: counts[at] })).filter((mark) => mark.count);
  fill("legend", marks.sort((a, b) => b.rank - a.rank).map(({ verdict, rank, text, count }) => {
    const swatch = span(`swatch ${verdict} ${["", "expected", "unexpected"][rank]}`);
    return span(rank === 2 ? "strong" : "", swatch, `${grouped(count)} ${text}`);
  }));
  const kinds = Object.entries(FRAME_KINDS).filter(([kind]) => recording.nodes.some((node) => node.kind === kind));
  fill("classes", kinds.map(([kind, text]) => span("", span(`swatch frame ${kind}`), text)));
}

const clampLength = (length) => Math.min(recording.count, Math.max(FEWEST_STOPS, length));

function setView(start, length) {
  length = clampLength(length);
  view = { start: Math.max(0, Math.min(recording.count - length, start)), length };
  element("in-view").textContent = `stops ${grouped(stopAt(0, 1))} to ${grouped(Math.ceil(view.start + length) - 1)}`;
  drawTimeline();
  drawFlame();
}

/** `pivot` stays where it is. By default that is the selected stop if it is in view, or else the middle. */
function zoom(factor, pivot = isInView(selected) ? selected + 0.5 : view.start + view.length / 2) {
  const length = clampLength(view.length * factor);
  setView(pivot - ((pivot - view.start) * length) / view.length, length);
}

