description: >-
  `generator-across-tiers`, with sized descriptors and no frame pointer in Ion.
extends: generator-across-tiers
engine: spidermonkey-descriptors
