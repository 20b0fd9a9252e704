// On aarch64, a script that has left the interpreter by OSR has no frame.
enableGeckoProfiling();

function hot() {
  for (var turn = 0; turn < 300; turn++);
  return readGeckoProfilingStack();
}
print(`hot is on the stack: ${hot().flat().some(frame => frame.label.startsWith("hot"))}`);
