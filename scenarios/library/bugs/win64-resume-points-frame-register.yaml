description: Even with resume points, the walk ends at a native frame whose frame register is not rbp.
extends: win64-resume-points-fixed.yaml
functions:
  main: { body: [label: { name: XRE_main, body: [call: framed] }] }
  framed:
    asm: |
      push r13
      .seh_pushreg r13
      mov r13, rsp
      .seh_setframe r13, 0
      .seh_endprologue
      sub rsp, 32
      call run
      nop
      lea rsp, [r13]
      pop r13
      ret
only: leaf
expect:
  gecko:
    - verdict: skipped
      missing: [main, _start]
      reason: A resume point holds only rip, rsp and rbp, and `framed` is unwound by r13.
