description: "`resume-points-frame-pointers`, with sized descriptors."
extends: resume-points-frame-pointers.yaml
engine: spidermonkey-descriptors
