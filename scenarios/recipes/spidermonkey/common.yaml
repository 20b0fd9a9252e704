# What all versions share.
sources: host.cc
# For a build of your own, set INCLUDE and LIBRARY under `paths`. The compiler's C library may be older
# than the one that the engine needs.
build: |
  if [ -n "$LIBRARY" ]; then set -- -Xlinker -rpath -Xlinker "${LIBRARY%/*}"; fi
  $CXX -std=c++17 -O2 -fno-rtti -fno-lifetime-dse -w $CXXFLAGS host.cc -o "$OUT" \
    -isystem "${INCLUDE:-$ROOT/usr/include/mozjs-$VERSION}" -isystem "$ROOT/usr/include/$TRIPLE/mozjs-$VERSION" \
    "${LIBRARY:-$ROOT/usr/lib/$TRIPLE/libmozjs-$VERSION.so.0}" -Wl,-z,now,--allow-shlib-undefined "$@"
unwinder: spidermonkey_walk

script:
  prelude: prelude.js
  wasm: wasm
  resumer: next
  tiers:
    interpreter: { generators: true }
    baseline-interpreter: { generators: true }
    baseline: { generators: true, inlines: true }
    # Each parameter adds bytecode, and on the main thread Ion compiles only small scripts.
    ion: { inlines: true, most-params: 48 }
  inlined-from: baseline
  # Ion compiles an inline cache that has never run as a bailout.
  bailout: trigger.untouched;
  bailouts-to-invalidate: 10

# docs/real-faults.md has each of these under the name that its reason starts with.
known:
  - verdict: declined
    reason: "Suppressed: the engine takes no sample while it compiles, collects or changes a frame's tier."

  - verdict: wrong
    under: resuming
    missing: none
    extra: next
    reason: "Resumer: it shows twice while it builds the generator's frame."

  - verdict: [skipped, truncated]
    under: osr
    missing: top
    reason: "OSR: the interpreter's entry is flagged before the JIT frame is there."

  - verdict: skipped
    under: bailout
    after: inlining
    reason: "Bailout: the inlined frames are lost until they have frames of their own."

  - verdict: wrong
    after: bailout
    missing: none
    extra: inlined
    reason: "Bailout: until the next call, the frame is named by Ion's last call site, with what was inlined there."

  - verdict: wrong
    under: leaving
    missing: none
    extra: inlined
    reason: "Exit stub: the frame that leaves is named by its last call site, with what was inlined there."

  - verdict: skipped
    after: inlining
    at-most: { x86_64: 3, aarch64: 7 }
    reason: "Shared code: Ion gives shared values and the invalidation's epilogue to the outermost script."

  - verdict: [skipped, truncated]
    under: [calling-wasm, getting-wasm, leaving-wasm]
    at-most: { x86_64: 1, aarch64: 3 }
    reason: "Wasm entry: the activation is dropped while the stub has no frame."

  - verdict: [wrong, crashed]
    arch: aarch64
    under: leaving
    after: running-wasm
    at-most: 2
    reason: "Wasm epilogue: at its last two instructions, the iterator takes the caller's frame for the callee's."

  - verdict: [skipped, truncated]
    under: throwing
    after: running-wasm
    reason: "Wasm throw: it is a trap, and the signal's handler runs with no exit frame."

  - verdict: [skipped, truncated]
    after: importing
    reason: "Wasm import: the fast exit is taken for an entry from C++, so the activation counts as empty."
