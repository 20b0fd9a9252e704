# Fuzz with: --unwinder gecko --arch aarch64 --os macos
description: The arm64 entry trampoline saves x29 and the return address in the wrong order.
extends: spidermonkey-frame-pointers
frames:
  entry:
    slots:
      aarch64: [saved-fp, return-address, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, reserved: 10]
    frame-pointer: { aarch64: return-address }
