push rbp
push r12
push 1
push -129
push qword ptr [rax + 8]
pop qword ptr [rsp]
pushfq
enter 16, 0
leave
ret
ret 16

mov rbp, rsp
mov eax, 10
mov rax, -1
mov rax, 0x123456789a
movabs r11, 0x1122334455667788
mov al, 255
mov ah, bl
mov r8w, 300
mov rax, [rsp + 8]
mov [rbp - 16], r15
mov rax, [r13]
mov rax, [r12 + r9*4 - 128]
mov rcx, [rax*8 + 64]
mov ecx, dword ptr [eax + 4]
mov qword ptr [rsp + 128], -2
mov byte ptr [rdi], 1
mov word ptr [rdi + rsi], 1000
mov rbx, fs:[0x28]
mov rbx, qword ptr gs:[rax + 16]
mov rbx, [0x2000]
movzx eax, byte ptr [rdi]
movsx rax, word ptr [rdi + 2]
movsxd rax, ecx
lea rax, [rax + rax*4]
lea rsp, [rbp - 40]
xchg rax, rbx
xchg [rsp], rcx
cmovne rax, rdx
setg al
cdqe
cqo

add rsp, 8
sub rsp, 4096
and rsp, -16
or eax, 0x80000000
xor ecx, ecx
cmp dword ptr [rbx + 4], 100
test rax, rax
test byte ptr [rax], 1
inc qword ptr [rax]
neg rdx
imul rax, rbx, 3
imul rax, 5
div rcx
shl rax, 4
shr rdx, 1
sar eax, cl
bt rax, 33
popcnt rax, rbx
lock cmpxchg [rdi], rsi
rep movsb
rep stosq

movaps [rsp + 16], xmm6
movdqu xmm9, xmmword ptr [rax]
movq rax, xmm0
addsd xmm0, qword ptr [rsp]
pshufd xmm0, xmm1, 27
vzeroupper

call a
call rax
call [rax + 8]
jmp a
jmp r11
jmp qword ptr [rip + a]
jle a
jnz a
loop a
jrcxz a
lea rax, [rip + a]
lea rax, [rip + a + 3]
cmp dword ptr [rip + a], 1000
mov rax, [rip + 16]

nop
nop dword ptr [rax + rax]
nop word ptr [rax + rax + 8]
endbr64
notrack jmp rax
int3
int 3
ud2
hlt
syscall
pause
mfence
