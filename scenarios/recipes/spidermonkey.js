// Asks SpiderMonkey for tiers. Its triggers stay out of reach, except while one function is moved up.
var NEVER = 1 << 30;
// The baseline interpreter was generated with a trigger of 100. Baseline code gets this one for Ion.
var ION = 200;
// What the steps in the scenario's functions use once the warm-up is over.
var now = { low: NEVER, ion: NEVER, turns: 0, bailouts: NEVER };

function triggers(interpreter, baseline, ion) {
  setJitCompilerOption("blinterp.warmup.trigger", interpreter);
  setJitCompilerOption("baseline.warmup.trigger", baseline);
  setJitCompilerOption("ion.warmup.trigger", ion);
}

function times(count, call) {
  while (count--) call();
}

// With no ICs filled, Ion would compile nothing but bailouts. So the scenario is rehearsed in between.
function warmUp(functions) {
  mode = BARE;
  // A generator is resumed in the tier of `next`, or else interpreted.
  var idle = (function* () { for (;;) yield; })();
  for (var { call, tier, moves } of [{ call: () => idle.next(), tier: "baseline", moves: [] }, ...functions]) {
    if (tier != "interpreter") {
      var meetsIon = tier == "ion" || moves.includes("ion");
      triggers(0, tier == "baseline-interpreter" ? NEVER : 0, meetsIon ? ION : NEVER);
      call();
      triggers(NEVER, NEVER, NEVER);
    }
    if (moves.includes("baseline")) times(101, call);
  }
  times(4, rehearse);
  // Trial inlining takes the calls that have been made 100 times when a function has run 500 times.
  mode = INLINING;
  for (var { call, inlines } of functions) if (inlines) times(1200, call);
  mode = BARE;
  triggers(NEVER, NEVER, ION);
  for (var { call, tier } of functions) if (tier == "ion") times(ION + 2, call);
  triggers(NEVER, NEVER, NEVER);
  times(4, rehearse);
  now.low = 0, now.ion = ION, now.turns = 2 * ION, now.bailouts = 1;
}

enableGeckoProfiling();
triggers(NEVER, NEVER, NEVER);
setJitCompilerOption("offthread-compilation.enable", 0);
setJitCompilerOption("inlining.bytecode-max-length", 1 << 16);
setJitCompilerOption("ion.frequent-bailout-threshold", NEVER);
