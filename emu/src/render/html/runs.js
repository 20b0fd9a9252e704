// Shows the report, lists and filters the runs, and opens one.

const titleOf = ({ title }) => title.join(": ");
const statusOf = ({ status }) => span(status === "ok" ? "good" : "bad", status);

/** Those that are not as expected come first. */
const entries = index.runs.toSorted((a, b) => (a.status === "ok") - (b.status === "ok"));
const matching = () => entries.filter(({ link }) => !link.hidden);

function showReport() {
  fill("conclusion", toned(index.conclusion[0]));
  printLines("complaints", index.complaints);
  printLines("results", index.results);
  for (const each of entries) {
    const title = span("", `${each.title[0]} `, span("dim", each.title[1]));
    each.link = make("a", { href: addressOf(each) }, statusOf(each), title);
  }
  fill("runs", entries.map(({ link }) => link));
  filterRuns();
}

/** Keeps the runs whose status and title hold every word of the filter. */
function filterRuns() {
  const words = element("filter").value.toLowerCase().split(/\s+/);
  for (const each of entries) {
    const text = `${each.status} ${titleOf(each)}`.toLowerCase();
    each.link.hidden = !words.every((word) => text.includes(word));
  }
  const [some, all] = [matching().length, counted(entries.length, "run")];
  element("matches").textContent = some === entries.length ? all : `${grouped(some)} of ${all}`;
}

function openRun(chosen) {
  entry?.link.removeAttribute("aria-current");
  entry = chosen;
  recording = entry.track && new Recording(entry.track);
  entry.link.setAttribute("aria-current", "true");
  const [list, { offsetTop, offsetHeight }] = [element("runs"), entry.link];
  list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));

  document.title = `${titleOf(entry)} - Stepwind`;
  fill("title", [statusOf(entry), ` ${titleOf(entry)}`]);
  printLines("reasons", entry.reasons);
  fill("caveats", caveats());
  for (const part of document.querySelectorAll(".recorded")) part.hidden = !recording;
  if (!recording) return;
  view = { start: 0, length: recording.count };
  drawLegends();
}

function* caveats() {
  if (!recording) {
    if (entry.stops) yield "This run is not recorded. The full report has its findings.";
  } else if (recording.differs) {
    yield "The unwinder gave other answers when it was asked again for this page. The findings are the report's, and the other stops are from the second time.";
  } else if (recording.count < entry.stops) {
    yield `Only the first ${grouped(recording.count)} of ${grouped(entry.stops)} stops are drawn. The findings cover them all.`;
  }
}

/** Opens the next of the runs that the filter keeps. */
function stepRun(direction) {
  const kept = matching();
  const next = kept[kept.includes(entry) ? kept.indexOf(entry) + direction : 0];
  if (next) visit(next);
  else notify("The list has no more runs that way.");
}

