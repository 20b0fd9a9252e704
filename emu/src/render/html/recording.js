// Decodes the data, which `mod.rs` describes.

const index = JSON.parse(element("index").textContent);

/** What each mark stands for. Its rank is 0 for no fault, 1 for an expected one, and 2 for another. */
const MARKS = index.verdicts.flatMap((verdict) => {
  const isFault = verdict !== "exact" && verdict !== "unjudged";
  return [
    { verdict, rank: isFault ? 1 : 0, text: isFault ? `${verdict}, as expected` : verdict },
    { verdict, rank: 2, text: `${verdict}, not expected` },
  ];
});

function expand(stretches, step, List) {
  const list = new List(stretches.reduce((sum, length, at) => (at % 2 ? sum : sum + length), 0));
  for (let at = 0, stop = 0; at < stretches.length; at += 2) {
    for (let n = 0; n < stretches[at]; n++) list[stop++] = stretches[at + 1] + n * step;
  }
  return list;
}

/**
 * The call tree. A node's `box` is the first node whose frames have the same names, so that the chart
 * draws a function as one box, whichever of its calls is in progress.
 */
function callTree({ nodes: pairs, frames }) {
  const [nodes, boxes] = [[{ depth: 0 }], new Map()];
  nodes[0].box = nodes[0];
  for (let at = 0; at < pairs.length; at += 2) {
    const [parent, [name, kind, line]] = [nodes[pairs[at]], frames[pairs[at + 1]]];
    const node = { id: nodes.length, parent, name, kind, line, depth: parent.depth + 1 };
    const key = `${parent.box.id} ${kind} ${name}`;
    if (!boxes.has(key)) boxes.set(key, node);
    nodes.push(Object.assign(node, { box: boxes.get(key) }));
  }
  return nodes;
}

/** The stops of one run. The first `count` are drawn, and of the rest it has those that it explains. */
class Recording {
  constructor([program, track]) {
    const source = JSON.parse(element(`program-${program}`).textContent);
    const { flame, marks, pages, findings, differs } = source.tracks[track];
    this.line = (number) => source.lines[number].map((word) => source.words[word]);
    this.sites = source.sites.map(([name, offset, text]) => [`${source.texts[name]}+${offset}`, source.texts[text]]);
    Object.assign(this, { start: source.start, differs });
    this.view = source.flames[flame].view;
    this.nodes = callTree(source.flames[flame]);
    this.site = expand(source.stops, 1, Uint32Array);
    this.node = expand(source.flames[flame].stacks, 0, Uint32Array);
    this.mark = expand(marks, 0, Uint8Array);
    this.count = this.mark.length;
    this.depth = this.nodes.reduce((most, node) => Math.max(most, node.depth), 1);
    this.pages = new Map(pages.map(([stop, ...page]) => [stop, page]));
    // In the order in which `n` visits them: the unexpected ones first, and each kind by time.
    this.findings = findings.map(([stop, stops]) => ({ ...this.at(stop), stops }));
    this.findings.sort((a, b) => b.rank - a.rank);
  }

  has(stop) {
    return (Number.isInteger(stop) && stop >= 0 && stop < this.count) || this.pages.has(stop);
  }

  at(stop) {
    const [site, node, mark, isFull, stretches] = this.pages.get(stop) ?? [this.site[stop], this.node[stop], this.mark[stop]];
    const lines = stretches && expand(stretches, 1, Array);
    const [place, instruction] = this.sites[site];
    return { stop, site, place, instruction, node: this.nodes[node], ...MARKS[mark], isFull, lines };
  }

  /** The index of the finding that a stop belongs to, or -1. */
  findingOf(stop) {
    const { site, verdict } = this.at(stop);
    return this.findings.findIndex((finding) => finding.site === site && finding.verdict === verdict);
  }

  /** The stop at `function+offset` that is most worth seeing, if there is one. */
  stopAt(place) {
    const first = this.site.findIndex((site) => this.sites[site][0] === place);
    return this.findings.find((finding) => finding.place === place)?.stop ?? (first < 0 ? undefined : first);
  }
}

let entry; // the run on show, as the index has it
let recording; // its stops, if it has any
let selected = 0;

