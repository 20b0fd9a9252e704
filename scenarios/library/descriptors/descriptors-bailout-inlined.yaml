description: >-
  `bailout-inlined`, with sized descriptors and no frame pointer in Ion.
extends: bailout-inlined
engine: spidermonkey-descriptors
