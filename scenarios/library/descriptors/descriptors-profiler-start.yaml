description: >-
  `profiler-start`, with sized descriptors and no frame pointer in Ion.
extends: profiler-start
engine: spidermonkey-descriptors
