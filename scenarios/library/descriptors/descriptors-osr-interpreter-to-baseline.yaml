description: >-
  `osr-interpreter-to-baseline`, with sized descriptors and no frame pointer in Ion.
extends: osr-interpreter-to-baseline
engine: spidermonkey-descriptors
