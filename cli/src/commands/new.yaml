# `stepwind check FILE` runs this on x86-64 and aarch64, and `stepwind show FILE` prints its code.
# `stepwind schema` prints a JSON Schema, for completion in an editor.
description: Baseline calls Ion with too few arguments, and Ion calls out to C++.

# The engine says how frames are laid out, and adds the glue between them: entry frames, stub
# frames, the rectifier, exit frames. `stepwind list engines` names the others.
engine: spidermonkey-frame-pointers
# arch: [x86_64, aarch64]
# os: linux                 # or macos, or windows

# The run calls `main`. Each function has a kind of frame, from the engine, and a list of steps:
#   work: N     call: F       tail-call: F    inline: F     repeat: { times: N, body: [...] }
#   osr: KIND   bailout       invalidate: F   throw         try: { body: [...], catch: [...] }
#   resume: F   yield         label: { name: TEXT, body: [...] }
functions:
  main:
    kind: native
    body: [call: outer]
  outer:
    kind: baseline
    body:
      - work: 2
      - call: { function: inner, args: 1 }
  inner:
    kind: ion
    params: 3
    body: [call: sin]
  sin:
    kind: native
    body: [work: 3]

# The unwinders to run, and what each must do at every instruction:
#   exact     always give the true stack
#   known     have only the faults that the engine lists
#   a list    have exactly these faults: [known, { verdict: skipped, in: prologue }]
# Change `frame-pointer` to `exact` to see what a failure looks like.
expect:
  jit: known
  gecko: known
  frame-pointer: known
