description: >-
  `generator`, with sized descriptors and no frame pointer in Ion.
extends: generator
engine: spidermonkey-descriptors
