push rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0
mov rbp, rsp; .cfi_def_cfa_register rbp
push rbx; .cfi_offset 3, -24
jz 1f
.cfi_remember_state
pop rbx; .cfi_restore rbx
pop rbp; .cfi_def_cfa rsp, 8; .cfi_same_value rbp
ret
1: .cfi_restore_state
ud2

.cfi_signal_frame
pop rcx; .cfi_def_cfa_offset 0; .cfi_register rip, rcx
.space 100
.cfi_undefined r12
.space 300
.cfi_offset xmm6, 16
.space 70000
.cfi_escape 0x0f, 3, 0x77, 8, 0x06
jmp rcx
