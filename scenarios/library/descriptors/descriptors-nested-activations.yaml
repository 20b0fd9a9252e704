description: >-
  `nested-activations`, with sized descriptors and no frame pointer in Ion.
extends: nested-activations
engine: spidermonkey-descriptors
