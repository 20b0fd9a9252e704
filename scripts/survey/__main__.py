"""Checks the hand-written assembly and the unusual frames of Debian 12's packages."""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import page
from cases import Case, searches
from confirm import Unconfirmed, confirm
from faults import KINDS, Fault, culprit, faults, is_explained, kind_of

ERRORS = OSError, LookupError, RuntimeError, subprocess.SubprocessError


def describe(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        return f"{error.cmd[0]} ends with status {error.returncode}:\n{error.stderr.strip()}"
    return str(error)


def search(stepwind: str, cases: list[Case]) -> bool:
    totals = Counter(runs=len(cases), stops=0, findings=0, new=0, errors=0)
    for case in cases:
        print(f"{case!s:.100}", flush=True)
        try:
            run = case.run(stepwind, "--unwinder=dwarf", "--registers", "--distinct")
        except ERRORS as error:
            print(f"  ERROR {describe(error)}")
            totals.update(errors=1)
            continue
        unexplained = [finding for finding in run["findings"] if not is_explained(case, finding)]
        new = {(kind_of(f) or "", culprit(case, f).rpartition("+")[0]) for f in unexplained}
        for kind, function in sorted(new):
            print(f"  NEW {kind} {function}")
        judged = run["stops"] - run["verdicts"]["unjudged"]
        totals.update(stops=judged, findings=len(run["findings"]), new=len(new))
    print(", ".join(f"{count:,} {name}" for name, count in totals.items()))
    return totals["new"] == totals["errors"] == 0


def measure(stepwind: str, fault: Fault) -> page.Row:
    run = fault.case.run(stepwind, *fault.flags())
    findings = [finding for finding in run["findings"] if fault.causes(fault.case, finding)]
    if not findings:
        raise Unconfirmed("Stepwind does not find it")
    share = sum(finding["cycles"] for finding in findings) / run["cycles"]
    return page.Row(fault, share, confirm(stepwind, fault, findings))


def table(stepwind: str, chosen: list[Fault], writes: bool) -> bool:
    rows = []
    for fault in chosen:
        try:
            rows.append(measure(stepwind, fault))
            print(rows[-1], flush=True)
        except Unconfirmed as error:
            print(f"UNCONFIRMED {fault.name}: {error}", flush=True)
        except ERRORS as error:
            print(f"ERROR {fault.name}: {describe(error)}", flush=True)
    counts = ", ".join(f"{sum(row.fault.kind == kind for row in rows)} {kind}" for kind in KINDS)
    print(f"{len(rows)} of {len(chosen)} confirmed: {counts}")
    if writes and len(rows) == len(chosen):
        page.write(rows)
    return len(rows) == len(chosen)


def show(stepwind: str, fault: Fault, flags: list[str]) -> int:
    command = fault.case.command(stepwind, *fault.flags(), *flags)
    print(f"$ {shlex.join(command)}", flush=True)
    return subprocess.run(command, check=False).returncode


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="scripts/survey", description=__doc__)
    top.add_argument("stepwind", help="the binary to run")
    commands = top.add_subparsers(dest="command", required=True)
    one = commands.add_parser("show", help="print Stepwind's report on one fault")
    one.add_argument("name")
    one.add_argument("flags", nargs=argparse.REMAINDER, help="more flags for `stepwind check`")
    rows = commands.add_parser("table", help="measure and confirm the faults")
    which = rows.add_mutually_exclusive_group()
    which.add_argument("--only", default="", metavar="REGEX", help="only faults whose names match")
    which.add_argument("--write", action="store_true", help="update the page, if all are confirmed")
    runs = commands.add_parser("search", help="look for faults that the catalogue lacks")
    runs.add_argument("--only", default="", metavar="REGEX", help="only runs whose lines match")
    return top


def main() -> int:
    usage = parser()
    options = usage.parse_args()
    found = shutil.which(options.stepwind) or usage.error(f"cannot run {options.stepwind}")
    stepwind = str(Path(found).resolve())
    if options.command == "show":
        named = {fault.name: fault for fault in faults()}
        if options.name not in named:
            usage.error(f"no fault is called {options.name}. There are {', '.join(named)}")
        return show(stepwind, named[options.name], options.flags)
    try:
        only = re.compile(options.only)
    except re.error as error:
        usage.error(f"--only: {error}")
    if options.command == "search":
        cases = [case for case in searches() if only.search(str(case))]
        return int(not search(stepwind, cases or usage.error(f"no run matches {options.only}")))
    chosen = [fault for fault in faults() if only.search(fault.name)]
    if not chosen:
        usage.error(f"no fault matches {options.only}")
    return int(not table(stepwind, chosen, options.write))


try:
    sys.exit(main())
except ERRORS as failure:
    print(f"scripts/survey: {describe(failure)}", file=sys.stderr)
    sys.exit(2)
