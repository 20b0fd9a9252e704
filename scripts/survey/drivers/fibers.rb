fiber = Fiber.new { 100.times { |i| Fiber.yield(i) } }
fiber.resume while fiber.alive?
