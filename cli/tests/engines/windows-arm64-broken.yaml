# Fuzz with: --unwinder gecko --arch aarch64 --os windows
description: The profiler walks frame pointers, and not unwind tables.
extends: windows-arm64-fixed.yaml
unwinders:
  gecko: { native: frame-pointer }
