// What a test can see of the page: its text, its layout and its pixels, and none of its script.
const byId = (id) => document.getElementById(id);
const text = (id) => byId(id).textContent;
const box = (id) => byId(id).getBoundingClientRect();
const stop = () => Number(byId("stop").value);
const stack = () => [...byId("stack").children].map((frame) => frame.textContent);
const listed = () => [...byId("runs").children].filter((run) => run.checkVisibility()).map((run) => run.textContent);
const address = async () => {
  for (let tries = 0; tries < 3000; tries++) {
    if (location.hash.includes(`&stop=${stop()}&`)) return location.hash;
    await new Promise((done) => setTimeout(done, 10));
  }
  throw new Error(`the address stays ${location.hash}`);
};

const rgb = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).match(/\w\w/g).map((hex) => parseInt(hex, 16));
/** The names of the solid colours in a column of a canvas, from the top, each with its height. */
const paint = (id, fraction) => {
  const canvas = byId(id);
  const pixels = canvas.getContext("2d").getImageData(canvas.width * fraction, 0, 1, canvas.height).data;
  const heights = {};
  for (let at = 0; at < pixels.length; at += 4) {
    const fits = (name) => [...rgb(name), 255].every((part, channel) => pixels[at + channel] === part);
    const name = ["ink", "exact", "truncated", "skipped", "wrong", "native"].find(fits);
    if (name) heights[name] = (heights[name] ?? 0) + 1;
  }
  return heights;
};

/** The ratio that the Web Content Accessibility Guidelines define. */
const contrast = (...colours) => {
  const linear = (part) => (part <= 10 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const levels = colours.map((colour) => colour.map(linear)).map(([r, g, b]) => 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
  return Math.max(...levels) / Math.min(...levels);
};
