local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
local numbers = coroutine.wrap(function() for i = 1, 100 do coroutine.yield(i) end end)
for i = 1, 100 do
  pcall(fib, numbers() % 5)
  string.format("%d", i):gsub("%d", function(digit) return digit end)
end
