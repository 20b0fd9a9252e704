// Builds elements. Names from users' files only ever become text nodes or canvas text.

const element = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, ...children) => make("span", { className }, ...children);

/** Replaces an element's children with a list of any length. */
function fill(id, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  element(id).replaceChildren(fragment);
}

/** The spans of a line, which is tone, text, tone, text... */
const toned = (line) => line.flatMap((tone, at) => (at % 2 ? [] : [span(tone, line[at + 1])]));

const printLines = (id, lines) => fill(id, lines.map((line) => span("line", ...toned(line), "\n")));

/** Says why the last action did not do just what was asked. The next action clears it. */
const notify = (text) => (element("notice").textContent = text);

