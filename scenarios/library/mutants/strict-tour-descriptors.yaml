description: "`strict-tour`, with sized descriptors and no frame pointer in Ion."
extends: strict-tour.yaml
engine: spidermonkey-descriptors
