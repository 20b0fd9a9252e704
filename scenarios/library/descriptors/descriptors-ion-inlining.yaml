description: >-
  `ion-inlining`, with sized descriptors and no frame pointer in Ion.
extends: ion-inlining
engine: spidermonkey-descriptors
