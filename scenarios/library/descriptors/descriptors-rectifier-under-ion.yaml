description: >-
  `rectifier-under-ion`, with sized descriptors and no frame pointer in Ion.
extends: rectifier-under-ion
engine: spidermonkey-descriptors
