for i = 1, 10 do pcall(error, i) end
