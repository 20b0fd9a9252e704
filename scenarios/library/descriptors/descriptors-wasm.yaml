description: >-
  `wasm`, with sized descriptors and no frame pointer in Ion.
extends: wasm
engine: spidermonkey-descriptors
