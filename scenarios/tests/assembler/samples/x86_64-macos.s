push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
mov rbp, rsp; .cfi_def_cfa_register rbp
push r15; push r12; push rbx
.cfi_offset rbx, -40; .cfi_offset r12, -32; .cfi_offset r15, -24
ud2

push rbp; .cfi_def_cfa_offset 16
push rbx; .cfi_def_cfa_offset 24
push r14; .cfi_def_cfa_offset 32
push r12; .cfi_def_cfa_offset 40
sub rsp, 24; .cfi_def_cfa_offset 64
.cfi_offset r12, -40; .cfi_offset r14, -32; .cfi_offset rbx, -24; .cfi_offset rbp, -16
ud2

push r13; .cfi_def_cfa_offset 16
push rbx; .cfi_def_cfa_offset 24
sub rsp, 8200; .cfi_def_cfa_offset 8224
.cfi_offset rbx, -24; .cfi_offset r13, -16
ud2
