description: "`suppression-ends`, with sized descriptors."
extends: suppression-ends.yaml
engine: spidermonkey-descriptors
