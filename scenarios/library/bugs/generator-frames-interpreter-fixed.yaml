description: The C++ interpreter pushes a label-stack entry for a generator that it resumes.
extends: generator-frames-fixed.yaml
functions:
  drive:     { kind: interpreter }
  next:      { kind: interpreter }
  generator: { kind: interpreter }
expect:
  jit: exact
