// Asks SpiderMonkey for tiers. The stock shell throws all code away when an option changes, so the
// triggers are set once, far apart, and each function is run until it has passed its own.
var trigger = { interpreter: -1 };
var spun = [];

function setTriggers(busiest, hasInlining) {
  // Trial inlining comes when baseline code has run exactly 500 times.
  var gap = hasInlining ? 150 : Math.max(170, 8 * busiest);
  trigger["baseline-interpreter"] = gap, trigger.baseline = 3 * gap, trigger.ion = 40 * gap;
  setJitCompilerOption("blinterp.warmup.trigger", trigger["baseline-interpreter"]);
  setJitCompilerOption("baseline.warmup.trigger", trigger.baseline);
  setJitCompilerOption("ion.warmup.trigger", trigger.ion);
  setJitCompilerOption("inlining.bytecode-max-length", 1 << 16);
  setJitCompilerOption("offthread-compilation.enable", 0);
  // With hints, code that has been invalidated is compiled again at once. Older versions have none.
  try { setJitCompilerOption("jitHints.enable", 0); } catch {}
  enableGeckoProfiling();
}

// A spread call is never inlined, so each one counts for the callee.
function heat({ callee, args, isGenerator }, times) {
  while (times-- > 0) {
    var result = callee(...args);
    if (isGenerator) result.next();
  }
}

// How often the loop of an OSR must go round, to have the code ready.
function turnsTo(tier) {
  // Ion takes longer over a loop inside others.
  return armed && !spun[site] ? (spun[site] = (tier == "ion" ? 2 : 1) * trigger[tier] + 2) : 3;
}

// Ion compiles an inline cache that has never run as a bailout. So the scenario is rehearsed first.
function warmUp(functions, busiest) {
  setTriggers(busiest, functions.some(it => it.inlines));
  var cool = it => trigger[it.tier == "ion" ? "baseline" : it.tier] + 1;
  mode = BARE;
  // A generator is resumed by `next`, which interprets it unless `next` itself is compiled.
  var idle = (function* () { for (;;) yield; })();
  if (functions.some(it => it.isGenerator)) heat({ callee: idle.next.bind(idle), args: [] }, trigger.baseline + 1);
  for (var it of functions) if (!it.inlines) heat(it, cool(it));
  // Trial inlining takes the calls that have been made 100 times, and then those inside them.
  mode = INLINING;
  for (var it of [...functions].reverse()) if (it.inlines) heat(it, 1500);
  rehearse(), rehearse(), rehearse();
  for (var it of functions.filter(it => it.tier == "ion")) {
    // Code that is to be entered again by OSR must have been compiled for that loop.
    mode = COMPILING, site = it.sites.ion ?? 0, turns = 2 * trigger.ion;
    heat(it, site ? 1 : trigger.ion);
  }
  site = 0, turns = 3;
  rehearse(), rehearse(), rehearse();
}
