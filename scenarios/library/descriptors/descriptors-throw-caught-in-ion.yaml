description: >-
  `throw-caught-in-ion`, with sized descriptors and no frame pointer in Ion.
extends: throw-caught-in-ion
engine: spidermonkey-descriptors
