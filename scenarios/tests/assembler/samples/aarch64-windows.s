stp x29, x30, [sp, #-16]!; .seh_save_fplr_x 16
mov x29, sp; .seh_set_fp
.seh_endprologue
nop
.seh_startepilogue
ldp x29, x30, [sp], #16; .seh_save_fplr_x 16
.seh_endepilogue
ret

pacibsp; .seh_pac_sign_lr
stp x19, x20, [sp, #-48]!; .seh_save_r19r20_x 48
str x21, [sp, #16]; .seh_save_reg x21, 16
stp d8, d9, [sp, #24]; .seh_save_fregp d8, 24
sub sp, sp, #1024; .seh_stackalloc 1024
stp x29, x30, [sp]; .seh_save_fplr 0
mov x29, sp; .seh_set_fp
.seh_endprologue
.seh_startepilogue
mov sp, x29; .seh_set_fp
ldp x29, x30, [sp]; .seh_save_fplr 0
add sp, sp, #1024; .seh_stackalloc 1024
ldp d8, d9, [sp, #24]; .seh_save_fregp d8, 24
ldr x21, [sp, #16]; .seh_save_reg x21, 16
ldp x19, x20, [sp], #48; .seh_save_r19r20_x 48
autibsp; .seh_pac_sign_lr
.seh_endepilogue
ret

stp x19, x20, [sp, #-32]!; .seh_save_regp_x x19, 32
stp x21, x30, [sp, #16]; .seh_save_lrpair x21, 16
sub sp, sp, #4080; .seh_stackalloc 4080
sub sp, sp, #32; .seh_stackalloc 32
.seh_endprologue
.seh_startepilogue
add sp, sp, #32; .seh_stackalloc 32
add sp, sp, #4080; .seh_stackalloc 4080
ldp x21, x30, [sp, #16]; .seh_save_lrpair x21, 16
ldp x19, x20, [sp], #32; .seh_save_regp_x x19, 32
.seh_endepilogue
ret

str x30, [sp, #-16]!; .seh_save_reg_x x30, 16
.seh_endprologue
.seh_startepilogue
ldr x30, [sp], #16; .seh_save_reg_x x30, 16
.seh_endepilogue
ret

stp x29, x30, [sp, #-48]!; .seh_save_fplr_x 48
str x23, [sp, #16]; .seh_save_reg x23, 16
.seh_endprologue
.seh_startepilogue
ldp x29, x30, [sp], #48; .seh_save_fplr_x 48
.seh_endepilogue
ret

stp x21, x22, [sp, #-272]!; .seh_save_regp_x x21, 272
stp x25, x26, [sp, #16]; .seh_save_regp x25, 16
stp x27, x28, [sp, #32]; .seh_save_next
str d10, [sp, #48]; .seh_save_freg d10, 48
str d11, [sp, #-16]!; .seh_save_freg_x d11, 16
stp d14, d15, [sp, #-16]!; .seh_save_fregp_x d14, 16
add x29, sp, #64; .seh_add_fp 64
mov x15, #4096; .seh_nop
sub sp, sp, x15, lsl #4; .seh_stackalloc 65536
.seh_endprologue
cbz x0, 1f
.seh_startepilogue
sub sp, x29, #64; .seh_add_fp 64
add sp, sp, #304; .seh_stackalloc 304
.seh_endepilogue
ret
1: .seh_startepilogue
ldp x21, x22, [sp], #272; .seh_save_regp_x x21, 272
.seh_endepilogue
ret

.seh_trap_frame
.seh_context
.seh_pushframe
.seh_clear_unwound_to_call
str x0, [sp, #8]; .seh_save_any_reg x0, 8
str d1, [sp, #-32]!; .seh_save_any_reg_x d1, 32
stp q6, q7, [sp, #32]; .seh_save_any_reg_p q6, 32
stp x2, x3, [sp, #-16]!; .seh_save_any_reg_px x2, 16
.seh_endprologue
ret
