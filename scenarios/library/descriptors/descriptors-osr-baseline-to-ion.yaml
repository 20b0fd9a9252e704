description: >-
  `osr-baseline-to-ion`, with sized descriptors and no frame pointer in Ion.
extends: osr-baseline-to-ion
engine: spidermonkey-descriptors
