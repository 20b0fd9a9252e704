description: >-
  `suppressed-sampling`, with sized descriptors and no frame pointer in Ion.
extends: suppressed-sampling
engine: spidermonkey-descriptors
