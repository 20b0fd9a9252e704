"""Looks for false alarms: checks `dwarf` on many builds, and has gdb confirm every finding."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from builds import ARM, SAMPLE, Build, corpus
from modules import Module, library
from opinions import ARM_CPU, X86_TUNABLES, Debuggee, Opinion, second_opinions


@dataclass
class Result:
    digest: str = ""
    stops: int = 0
    unjudged: int = 0
    findings: int = 0
    opinions: list[Opinion] = field(default_factory=list)
    error: str | None = None


def debuggee(arch: str, folder: Path) -> Debuggee:
    program = Module(arch, folder / "unstripped/prog")

    def module(name: str) -> Module:
        return program if name == "prog" else library(arch, name)

    if arch == ARM:
        return Debuggee(arch, ["./prog"], [], module, (ARM_CPU, Path(f"/usr/{ARM}-linux-gnu")))
    return Debuggee(arch, ["./prog"], [X86_TUNABLES], module, None)


def examine(stepwind: str, build: Build, folder: Path) -> Result:
    build.compile(folder)
    flags = ["--unwinder=dwarf", "--registers", "--format=json"]
    command = [stepwind, "check", *flags, "--run", "./prog"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        return Result(error=done.stderr.strip() or f"exit status {done.returncode}")
    [run] = json.loads(done.stdout)["runs"]
    digest = sha256((folder / "prog").read_bytes()).hexdigest()
    result = Result(digest, run["stops"], run["verdicts"]["unjudged"], len(run["findings"]))
    if result.unjudged > result.stops / 2:
        result.error = f"{result.unjudged} of {result.stops} stops are unjudged"
    elif all(finding["blame"] for finding in run["findings"]):
        result.opinions = second_opinions(debuggee(build.arch, folder), folder, run["findings"])
    else:
        result.error = "a finding blames no frame"
    return result


def summarise(results: dict[Build, Result]) -> bool:
    """Prints the table, and returns whether all is well."""
    causes: dict[tuple[str, str], list[Build]] = defaultdict(list)
    totals = Counter(builds=len(results), distinct=len({r.digest for r in results.values()} - {""}))
    for build, result in results.items():
        confirmed = [opinion for opinion in result.opinions if opinion.is_confirmed]
        for opinion in confirmed:
            causes[opinion.text, "PLT" if "plt" in opinion.function else opinion.function].append(
                build
            )
        totals.update(
            {
                "stops": result.stops,
                "unjudged": result.unjudged,
                "findings": result.findings,
                "confirmed": len(confirmed),
                "unconfirmed": len(result.opinions) - len(confirmed),
                "errors": int(result.error is not None),
            }
        )
    print(f"{'cause':15} {'function':36} {'places':>6} {'builds':>6}  first build")
    for (cause, function), builds in sorted(causes.items()):
        print(f"{cause:15} {function[:36]:36} {len(builds):6} {len(set(builds)):6}  {builds[0]}")
    print("\n" + ", ".join(f"{count:,} {name}" for name, count in totals.items()))
    return totals["unconfirmed"] == totals["errors"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/corpus", description=__doc__)
    parser.add_argument("stepwind", help="the binary to test")
    parser.add_argument("--sample", action="store_true", help=f"only {len(SAMPLE)} builds")
    parser.add_argument("--only", default="", metavar="REGEX", help="only builds whose names match")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the builds in this folder")
    options = parser.parse_args()
    stepwind = shutil.which(options.stepwind) or parser.error(f"cannot run {options.stepwind}")
    builds = [
        b for b in (SAMPLE if options.sample else corpus()) if re.search(options.only, str(b))
    ]
    if not builds:
        parser.error(f"no build matches {options.only}")

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for build in builds:
            folder = (options.keep or Path(scratch)).resolve() / re.sub(
                r"[^\w.+-]+", "_", str(build)
            )
            folder.mkdir(parents=True, exist_ok=True)
            try:
                result = examine(str(Path(stepwind).resolve()), build, folder)
            except (OSError, LookupError, subprocess.SubprocessError) as error:
                result = Result(error=f"{error}\n{getattr(error, 'stderr', '')}")
            if result.error:
                print(f"ERROR {build}: {result.error}", flush=True)
            for opinion in result.opinions:
                if not opinion.is_confirmed:
                    print(
                        f"UNCONFIRMED {build}: {opinion.function}+{opinion.offset}: {opinion.text}",
                        flush=True,
                    )
            results[build] = result
            if not options.keep:
                shutil.rmtree(folder)
    return 0 if summarise(results) else 1


sys.exit(main())
