push rbp; .seh_pushreg rbp
push r14; .seh_pushreg r14
sub rsp, 128; .seh_stackalloc 128
lea rbp, [rsp + 32]; .seh_setframe rbp, 32
mov [rsp + 8], rsi; .seh_savereg rsi, 8
movaps [rsp + 16], xmm6; .seh_savexmm xmm6, 16
.seh_endprologue
ret

sub rsp, 136; .seh_stackalloc 136
sub rsp, 0x200000; .seh_stackalloc 0x200000
mov [rsp + 0x80000], rdi; .seh_savereg rdi, 0x80000
movaps [rsp + 0x100000], xmm15; .seh_savexmm xmm15, 0x100000
.seh_endprologue
ret

.seh_pushframe @code
push rbx; .seh_pushreg 3
.seh_endprologue
iretq
