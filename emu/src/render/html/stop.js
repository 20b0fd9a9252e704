// Shows the selected stop, and moves between stops and findings.

function select(stop) {
  selected = stop;
  setView(isInView(stop) ? view.start : stop - view.length / 2, view.length);
  if (document.activeElement !== element("stop")) element("stop").value = stop;
  const [shown, finding] = [recording.at(stop), recording.findingOf(stop)];
  printLines("explanation", shown.lines?.map(recording.line) ?? outline(shown));
  fill("note", note(shown, recording.findings[finding]));
  showStack(shown);
  showPosition(finding);
  noteAddress();
}

/** What is known of every stop. */
function outline({ stop, place, instruction, verdict, rank, text }) {
  return [
    ["strong", `stop ${stop}: ${place}`],
    ["", `  ${instruction}`],
    [],
    ["strong", `${entry.unwinder}: `, verdict, verdict, rank === 2 ? "bad" : "", text.slice(verdict.length)],
  ];
}

/** Where to learn what the page does not say of a stop. */
function note({ stop, lines, isFull }, finding) {
  const parts = [];
  if (stop >= recording.count) parts.push("This stop lies past the end of the timeline. ");
  if (!lines && finding) {
    const link = make("a", { href: addressOf(entry, finding) }, `Stop ${finding.stop}`);
    parts.push(link, " explains this finding. ");
  }
  if (entry.command && !isFull) {
    // Nothing can be added after --run, so such a command has a place for the number.
    const filled = entry.command.replace(/^stepwind explain --stop N /, `stepwind explain --stop ${stop} `);
    const command = filled === entry.command ? `${filled} --stop ${stop}` : filled;
    parts.push("For this stop's registers and memory, run ", make("code", { className: "command" }, command));
  }
  return parts;
}

function showStack({ node, place, verdict }) {
  const doubt = verdict === "unjudged" ? ". The stop is not judged, so some may be dead" : "";
  const size = `${counted(node.depth, "frame")} in the ${recording.view} view${doubt}`;
  fill("stack-title", ["True stack ", span("dim", size)]);
  const frames = [];
  for (; node.depth; node = node.parent) frames.push(make("li", {}, span(`swatch frame ${node.kind}`), node.line ?? place));
  fill("stack", frames);
}

function showPosition(at) {
  const { findings } = recording;
  const { rank, stops } = findings[at] ?? {};
  element("next").disabled = element("previous").disabled = !findings.length;
  fill("position", at < 0 ? [counted(findings.length, "finding")] : [
    span("strong", `${grouped(at + 1)} of ${grouped(findings.length)}`),
    ", ",
    rank === 2 ? span("bad", "not expected") : "expected",
    stops > 1 ? `, at ${counted(stops, "stop")}` : "",
  ]);
}

/** Selects a stop, or says that the page has no such stop. */
function goTo(stop) {
  if (recording.has(stop)) select(stop);
  else notify(`The timeline has stops 0 to ${recording.count - 1}.`);
}

/** Goes to the next finding in a direction, and round at either end. */
function stepFinding(direction) {
  const { findings } = recording;
  if (!findings.length) return notify("This run has no findings.");
  let at = recording.findingOf(selected);
  if (at >= 0) {
    at += direction;
  } else {
    // From a stop that is in none, time decides among those of the highest rank.
    const before = findings.filter(({ rank, stop }) => rank === findings[0].rank && stop < selected).length;
    at = direction < 0 ? before - 1 : findings[before]?.rank === findings[0].rank ? before : 0;
  }
  if (!findings[at]) notify(at < 0 ? "Round to the last finding." : "Round to the first finding.");
  select(findings.at(at % findings.length).stop);
}

