// Binds the keys, the buttons and the pointer, and starts the page.

const stopKeys = {
  ArrowLeft: () => goTo(selected - 1),
  ArrowRight: () => goTo(selected + 1),
  Home: () => select(0),
  End: () => select(recording.count - 1),
  p: () => stepFinding(-1),
  n: () => stepFinding(1),
  "+": () => zoom(1 / 3),
  "=": () => zoom(1 / 3),
  "-": () => zoom(3),
  0: () => setView(0, recording.count),
};
const runKeys = {
  j: () => stepRun(1),
  k: () => stepRun(-1),
  "/": () => {
    element("filter").focus();
    element("filter").select();
  },
};

function act(action) {
  notify("");
  element("bar").scrollIntoView({ block: "nearest" });
  action();
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target instanceof HTMLInputElement && (key === "Enter" || key === "Escape")) {
    target.blur();
    if (target === element("filter") && key === "Enter" && matching().length) act(() => visit(matching()[0]));
    return;
  }
  // The stop's field keeps only its digits, so that the other keys work there too.
  const isText = target === element("filter") || (target === element("stop") && key === "0");
  const action = runKeys[key] ?? (recording && stopKeys[key]);
  if (isText || !action) return;
  event.preventDefault();
  element("stop").blur();
  act(action);
});

element("filter").oninput = filterRuns;
element("stop").onfocus = ({ target }) => target.select();
element("stop").onblur = ({ target }) => (target.value = selected);
element("stop").oninput = ({ target }) => {
  const digits = target.value.replace(/[,\s]/g, "");
  if (digits) act(() => goTo(Number(digits)));
};
for (const [id, key] of Object.entries({ previous: "p", next: "n", "zoom-in": "+", "zoom-out": "-", whole: "0" })) {
  element(id).onclick = () => act(stopKeys[key]);
}

/** Names the stop under the pointer, and in the flame chart the frame. */
function hover(event, stop) {
  let { node, place, text } = recording.at(stop);
  const depth = event.target === element("flame") ? Math.floor(event.offsetY / rowHeight) + 1 : Infinity;
  while (node.depth > depth) node = node.parent;
  const [label, isLeft] = [element("hover"), event.clientX < innerWidth / 2];
  label.textContent = `${node.depth === depth ? `${node.name} · ` : ""}stop ${stop}: ${place}, ${text}`;
  label.style.inset = `${event.clientY + 16}px ${isLeft ? `auto auto ${event.clientX}px` : `${innerWidth - event.clientX}px auto auto`}`;
  label.hidden = false;
}

for (const canvas of [element("timeline"), element("flame")]) {
  const under = (event) => stopAt(Math.max(0, event.clientX - canvas.getBoundingClientRect().left), canvas.clientWidth);
  let drag;
  canvas.onpointerdown = (event) => (drag = { x: event.clientX, start: view.start, moved: false });
  canvas.onpointermove = (event) => {
    if (drag && event.buttons && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      setView(drag.start + ((drag.x - event.clientX) / canvas.clientWidth) * view.length, view.length);
    }
    hover(event, under(event));
  };
  canvas.onpointerleave = () => (element("hover").hidden = true);
  canvas.onclick = (event) => drag?.moved || act(() => select(under(event)));
  canvas.addEventListener("wheel", (event) => {
    // The flame chart can fill the window, so over it the wheel alone scrolls the page.
    if (canvas === element("flame") && !event.ctrlKey) return;
    event.preventDefault();
    zoom(1.3 ** Math.sign(event.deltaY), under(event) + 0.5);
  }, { passive: false });
}

const redraw = () => recording && setView(view.start, view.length);
// A scroll bar that comes or goes changes the width too, and is no resize of the window.
new ResizeObserver(redraw).observe(element("timeline"));
matchMedia("(prefers-color-scheme: dark)").onchange = element("chart").ontoggle = redraw;
addEventListener("hashchange", followAddress);
showReport();
followAddress();
