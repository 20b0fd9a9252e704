description: >-
  `osr-after-unrecorded-code`, with sized descriptors. On aarch64 no hook runs on arrival, so the
  activation still counts as empty when the baseline code calls out.
extends: osr-after-unrecorded-code
engine: spidermonkey-descriptors
expect:
  jit: [known, { verdict: truncated, arch: aarch64, in: cos, missing: baseline }]
  gecko: known
