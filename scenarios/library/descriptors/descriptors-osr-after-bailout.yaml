description: >-
  `osr-after-bailout`, with sized descriptors and no frame pointer in Ion.
extends: osr-after-bailout
engine: spidermonkey-descriptors
