description: "`used-stack`, with sized descriptors."
extends: used-stack.yaml
engine: spidermonkey-descriptors
