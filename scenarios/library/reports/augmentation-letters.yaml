# https://github.com/google/bloaty/pull/454
description: >-
  The B key and tagged stack memory each add a letter to the CIE's augmentation, and change no rule. A
  reader that refuses a letter that it does not know loses the whole function.
arch: aarch64
engine: native
pac: true
functions:
  main: { body: [call: a] }
  a: { body: [call: b-key, call: tagged] }
  b-key:
    asm: |
      .cfi_b_key_frame
      pacibsp
      .cfi_negate_ra_state
      nop
      autibsp
      .cfi_negate_ra_state
      ret
  tagged:
    asm: |
      .cfi_mte_tagged_frame
      sub sp, sp, #16
      .cfi_def_cfa_offset 16
      add sp, sp, #16
      .cfi_def_cfa_offset 0
      ret
only: [b-key, tagged]
all-registers: dwarf
expect:
  dwarf: exact
  framehop:
    - verdict: skipped
      missing: caller
      in: [b-key, tagged]
      reason: gimli 0.33 refuses the CIE, and framehop falls back on the frame pointer.
