description: >-
  `throw-in-wasm`, with sized descriptors and no frame pointer in Ion.
extends: throw-in-wasm
engine: spidermonkey-descriptors
