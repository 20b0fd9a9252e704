description: "`start-under-baseline`, with sized descriptors."
extends: start-under-baseline.yaml
engine: spidermonkey-descriptors
