local ffi = require("ffi")
ffi.cdef("void qsort(int *, size_t, size_t, int (*)(int *, int *));")
local numbers = ffi.new("int[50]")
for i = 0, 49 do numbers[i] = i * 7 % 50 end
ffi.C.qsort(numbers, 50, 4, function(a, b) return a[0] - b[0] end)
