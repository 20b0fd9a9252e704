description: C++ calls C++.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: native, body: [call: to, work: 1] }
  to:   { kind: native, params: 2, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact }
