$fiber = new Fiber(function () { for ($i = 0; $i < 100; $i++) Fiber::suspend($i); });
for ($fiber->start(); !$fiber->isTerminated(); $fiber->resume());
try { array_map(function ($n) { throw new Exception(); }, [1]); } catch (Exception $e) {}
