// Once wasm has called a JavaScript import by the fast exit, the profiler sees no frames.
enableGeckoProfiling();

// (func (export "relay") (call $import))
var code = new WebAssembly.Module(new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 2, 8, 1, 2, 106, 115, 1, 102, 0, 0, 3, 2, 1, 0,
  7, 9, 1, 5, 114, 101, 108, 97, 121, 0, 1, 10, 6, 1, 4, 0, 16, 0, 11,
]));
var { relay } = new WebAssembly.Instance(code, { js: { f() {} } }).exports;

var before, after;
function caller() {
  before = readGeckoProfilingStack();
  relay();
  after = readGeckoProfilingStack();
}
for (var round = 0; round < 200; round++) caller();

var has = stack => stack.flat().some(frame => frame.label.startsWith("caller"));
print(`caller is on the stack: ${has(before)} before the import, ${has(after)} after it`);
