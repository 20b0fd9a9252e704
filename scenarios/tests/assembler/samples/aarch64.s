stp x29, x30, [sp, #-16]!
ldp fp, lr, [sp], #16
stp d8, d9, [sp, #32]
stp q0, q1, [x0]
str x19, [sp, #-16]!
ldr x0, [x1, #4088]
ldr x0, [x1, #-8]
ldr w0, [x1, x2, lsl #2]
ldr x0, [x1, w2, sxtw]
ldrb w0, [x1], #1
ldrsw x0, [x1, 12]
stur xzr, [x29, #-24]
ldaxr x0, [x1]
stlxr w2, x0, [x1]
prfm pldl1keep, [x0, #64]

mov x29, sp
mov x0, x1
mov x0, #-1
mov w0, #0x10000
mov x0, #0xff00ff00ff00ff00
movz x0, #1, lsl #16
movk x0, #0xbeef, lsl #48
movn w1, #10
add x0, x0, #4095
add x0, x0, #4096
add sp, sp, #1, lsl #12
add x0, x1, x2, lsl #3
add x0, x1, w2, uxtw #2
sub sp, x29, #32
sub sp, sp, x15, uxtx #4
subs w0, w0, #1
and sp, x0, #-16
orr w0, w1, #0xf0
eor x0, x1, x2, ror #13
cmp x0, #10
cmn w0, #1
tst x0, #7
ccmp x0, #3, #4, ne
csel x0, x1, x2, lt
cset w0, hs
lsl x0, x1, #3
asr w0, w1, #31
ubfx x0, x1, #4, #12
bfi w0, w1, #8, #8
sxtw x0, w1
madd x0, x1, x2, x3
udiv x0, x1, x2
neg x0, x1

fmov d0, x1
fmov d0, #1.5
fmov s0, #0.0
fcmp s1, #0.0
fadd d0, d1, d2
movi v0.16b, #1
mov x0, v1.d[1]
ld1 {v0.4s, v1.4s}, [x0], #32
ld1 {v2.s}[3], [x0]

b a
bl a
b.ne a
bge a
cbz x0, a
cbnz w1, a
tbz x0, #33, a
tbnz w0, #3, a
adr x0, a
adr x0, a + 1
ldr x0, a
ldrsw x0, a
br x16
blr x8
ret
ret x1

paciasp
autibsp
paciaz
autia1716
xpaclri
xpaci x3
pacia x30, sp
autib x1, x2
pacdzb x4
braa x1, sp
blrab x2, x3
brabz x4
blraaz x5
retaa
bti
bti jc

nop
hint #25
brk #1000
svc #0
udf #7
dmb ish
isb
mrs x0, tpidr_el0
msr nzcv, x1
