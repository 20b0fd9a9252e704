// Keeps the run and the stop in the address, by name, so that it means the same in a later page:
//
//     #run=frames/ion&arch=x86_64&os=linux&unwinder=jit&sampler=signal&stop=40&at=inner+5

const FIELDS = { run: "name", arch: "arch", os: "os", unwinder: "unwinder", sampler: "sampler" };
/** Browsers refuse to change the address as often as a held key repeats. */
const ADDRESS_DELAY_MS = 100;

let pendingAddress;

function addressOf(run, shown) {
  const pairs = Object.entries(FIELDS).map(([key, field]) => [key, run[field]]);
  if (shown) pairs.push(["stop", shown.stop], ["at", shown.place]);
  const encode = (value) => encodeURIComponent(value).replaceAll("%2F", "/").replaceAll("%2B", "+");
  return `#${pairs.map(([key, value]) => `${key}=${encode(value)}`).join("&")}`;
}

function noteAddress() {
  const [from, to] = [location.hash, addressOf(entry, recording.at(selected))];
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(() => location.hash === from && history.replaceState(null, "", to), ADDRESS_DELAY_MS);
}

function visit(run) {
  history.pushState(null, "", addressOf(run));
  followAddress();
}

/** A part that the address leaves out can be anything. Of the runs that fit, one with stops is best. */
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const fits = (run) => [...wanted].every(([key, value]) => key === "stop" || key === "at" || run[FIELDS[key]] === value);
  const best = (runs) => runs.find((run) => run.track && run.status !== "ok") ?? runs.find((run) => run.track) ?? runs[0];
  const found = best(entries.filter(fits));
  const chosen = found ?? best(entries);
  notify(found ? "" : `This page has no run that fits ${location.hash}, so it shows another.`);
  if (chosen && chosen !== entry) openRun(chosen);
  if (recording) select((found && stopIn(wanted)) ?? recording.start ?? recording.findings[0]?.stop ?? 0);
}

/** The instruction counts for more than the number, which changes whenever earlier code does. */
function stopIn(wanted) {
  const [number, place] = [wanted.get("stop"), wanted.get("at")];
  const stop = number ? Number(number) : undefined;
  if (recording.has(stop) && [null, recording.at(stop).place].includes(place)) return stop;
  const other = place ? recording.stopAt(place) : undefined;
  if (other === undefined && (number || place)) notify(`This run has no stop ${place ? `at ${place}` : number}.`);
  else if (number) notify(`Stop ${number} is not at ${place} in this run. Stop ${other} is.`);
  return other;
}

