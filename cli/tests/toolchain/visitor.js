// Uses the page through its events and pixels alone, and leaves what it saw in an `output` element.
{
  const byId = (id) => document.getElementById(id);
  const text = (id) => byId(id).textContent;
  const stop = () => byId("stop").value;
  const press = (key) => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    return text("explanation");
  };
  const click = (id, fraction) => {
    const { left, width, top } = byId(id).getBoundingClientRect();
    byId(id).dispatchEvent(new MouseEvent("click", { clientX: left + width * fraction, clientY: top + 20 }));
    return text("explanation");
  };
  // The name of the colour at a point of a canvas.
  const paint = (id, fraction, y) => {
    const pixel = byId(id).getContext("2d").getImageData(byId(id).width * fraction, y, 1, 1).data;
    const hex = `#${[...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
    const style = getComputedStyle(document.body);
    return ["exact", "skipped", "native"].find((name) => style.getPropertyValue(`--${name}`) === hex);
  };
  const output = document.createElement("output");
  try {
    const seen = JSON.stringify((() => { /*ACTIONS*/ })());
    output.textContent = seen.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  } catch (error) {
    output.textContent = error;
  }
  document.body.append(output);
}
