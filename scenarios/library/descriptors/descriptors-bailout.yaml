description: >-
  `bailout`, with sized descriptors and no frame pointer in Ion.
extends: bailout
engine: spidermonkey-descriptors
