description: >-
  `baseline-interpreter`, with sized descriptors and no frame pointer in Ion.
extends: baseline-interpreter
engine: spidermonkey-descriptors
