description: >-
  `code-reuse`, with sized descriptors and no frame pointer in Ion.
extends: code-reuse
engine: spidermonkey-descriptors
