description: >-
  `invalidation`, with sized descriptors and no frame pointer in Ion.
extends: invalidation
engine: spidermonkey-descriptors
