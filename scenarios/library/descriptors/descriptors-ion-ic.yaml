description: >-
  `ion-ic`, with sized descriptors and no frame pointer in Ion.
extends: ion-ic
engine: spidermonkey-descriptors
