description: The profiler has room for 32 resume points, so under a 33rd activation the root is lost.
extends: win64-resume-points-fixed.yaml
# Each call between scripts goes through C++, and so makes an activation.
override:
  calls: [{ from: ion, to: ion, via: [exit, activation, entry] }, inherit]
functions:
  vm:  { body: [call: s2] }
  s2:  { kind: ion, body: [call: s3] }
  s3:  { kind: ion, body: [call: s4] }
  s4:  { kind: ion, body: [call: s5] }
  s5:  { kind: ion, body: [call: s6] }
  s6:  { kind: ion, body: [call: s7] }
  s7:  { kind: ion, body: [call: s8] }
  s8:  { kind: ion, body: [call: s9] }
  s9:  { kind: ion, body: [call: s10] }
  s10: { kind: ion, body: [call: s11] }
  s11: { kind: ion, body: [call: s12] }
  s12: { kind: ion, body: [call: s13] }
  s13: { kind: ion, body: [call: s14] }
  s14: { kind: ion, body: [call: s15] }
  s15: { kind: ion, body: [call: s16] }
  s16: { kind: ion, body: [call: s17] }
  s17: { kind: ion, body: [call: s18] }
  s18: { kind: ion, body: [call: s19] }
  s19: { kind: ion, body: [call: s20] }
  s20: { kind: ion, body: [call: s21] }
  s21: { kind: ion, body: [call: s22] }
  s22: { kind: ion, body: [call: s23] }
  s23: { kind: ion, body: [call: s24] }
  s24: { kind: ion, body: [call: s25] }
  s25: { kind: ion, body: [call: s26] }
  s26: { kind: ion, body: [call: s27] }
  s27: { kind: ion, body: [call: s28] }
  s28: { kind: ion, body: [call: s29] }
  s29: { kind: ion, body: [call: s30] }
  s30: { kind: ion, body: [call: s31] }
  s31: { kind: ion, body: [call: s32] }
  s32: { kind: ion, body: [call: inner] }
  inner: { body: [call: leaf] }
only: leaf
expect:
  gecko: [{ verdict: skipped, missing: [run, main, _start] }]
