paciasp; .cfi_negate_ra_state
stp x29, x30, [sp, #-32]!; .cfi_def_cfa_offset 32; .cfi_offset w30, -24; .cfi_offset w29, -32
str d8, [sp, #16]; .cfi_offset b8, -16
mov x28, sp; .cfi_def_cfa x28, 32
.space 400
ldp x29, x30, [sp], #32; .cfi_def_cfa wsp, 0; .cfi_restore x30; .cfi_restore d8
autiasp; .cfi_negate_ra_state
ret

.cfi_b_key_frame
.cfi_return_column x15
nop; .cfi_register x15, x16
ret x16
