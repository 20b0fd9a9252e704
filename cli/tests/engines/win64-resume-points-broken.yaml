# Fuzz with: --unwinder gecko --arch x86_64 --os windows
description: The native walk stops at JIT code for good.
extends: win64-resume-points-fixed.yaml
unwinders:
  gecko: { resume-points: false }
