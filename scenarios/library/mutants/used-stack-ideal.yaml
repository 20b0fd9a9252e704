description: "`used-stack` on the `ideal` engine."
extends: used-stack.yaml
engine: ideal
expect: { jit: exact, gecko: exact }
