local sum = 0
for i = 1, 1e5 do sum = sum + i % 7 end
