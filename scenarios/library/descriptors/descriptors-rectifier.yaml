description: >-
  `rectifier`, with sized descriptors and no frame pointer in Ion.
extends: rectifier
engine: spidermonkey-descriptors
