description: >-
  `throw-uncaught`, with sized descriptors and no frame pointer in Ion.
extends: throw-uncaught
engine: spidermonkey-descriptors
