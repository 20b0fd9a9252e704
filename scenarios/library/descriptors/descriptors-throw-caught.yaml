description: >-
  `throw-caught`, with sized descriptors and no frame pointer in Ion.
extends: throw-caught
engine: spidermonkey-descriptors
