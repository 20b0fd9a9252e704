stp d9, d8, [sp, #-64]!
stp x24, x23, [sp, #16]
stp x20, x19, [sp, #32]
stp x29, x30, [sp, #48]
add x29, sp, #48
.cfi_def_cfa w29, 16; .cfi_offset w30, -8; .cfi_offset w29, -16
.cfi_offset w19, -24; .cfi_offset w20, -32; .cfi_offset w23, -40; .cfi_offset w24, -48
.cfi_offset b8, -56; .cfi_offset b9, -64
brk #1

sub sp, sp, #48
stp x28, x27, [sp, #32]
.cfi_def_cfa_offset 48; .cfi_offset w27, -8; .cfi_offset w28, -16
brk #1
