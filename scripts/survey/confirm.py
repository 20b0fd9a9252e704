"""Has gdb, readelf or libgcc bear out the findings of one fault."""

import sys
import tempfile
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from cases import NATIVE, Case, Json
from faults import MISSING, UNWINDER, Fault, culprit
from programs import INTERPRETERS
from roots import ARM, X86, root

sys.path.append(str(Path(__file__).resolve().parents[1] / "corpus"))
from modules import Module
from opinions import ARM_CPU, X86_TUNABLES, Debuggee, readings, second_opinions

SAMPLE_SIZE = 6
BETTER_WALK = "gdb's walk is better than dwarf's"  # Or than whichever unwinder was judged.


class Unconfirmed(Exception):
    """The witness does not see what Stepwind does."""


def sample(case: Case, findings: list[Json]) -> list[Json]:
    """Findings for instructions that are spread evenly over those that are blamed."""
    nearest_last = sorted(findings, key=lambda finding: -finding["blame"]["index"])
    places = {culprit(case, finding): finding for finding in nearest_last}
    ordered = sorted(places.values(), key=lambda finding: finding["example_stop"])
    return ordered[:: -(-len(ordered) // SAMPLE_SIZE)]


def debuggee(case: Case) -> Debuggee:
    """gdb runs x86-64 on the processor, since under qemu it finds none of its libraries."""
    tree = root(case.arch)
    program = (case if case.arch == ARM else replace(case, machine=NATIVE)).executable()
    folders = [program.parent, *(tree / f"{at}/{case.arch}-linux-gnu" for at in ("lib", "usr/lib"))]

    @cache
    def module(name: str) -> Module:
        for folder in folders:
            if (folder / name).exists():
                return Module(case.arch, folder / name, tree)
        raise LookupError(f"no library is called {name}")

    return Debuggee(
        case.arch,
        [str(program), *case.arguments()],
        case.environment() + [f"{X86_TUNABLES},-XSAVE,-XSAVEC"] * (case.machine == X86),
        module,
        qemu=(ARM_CPU, tree) if case.arch == ARM else None,
        is_partial=True,
    )


def nameable(case: Case, finding: Json) -> Json:
    """Cuts an interpreter's true stack short of `main`, for which it has no symbol."""
    if case.program not in INTERPRETERS:
        return finding
    frames = takewhile(lambda frame: frame.get("function") != "main", finding["expected"])
    return finding | {"expected": list(frames)}


def by_gdb(fault: Fault, findings: list[Json]) -> None:
    wanted = [BETTER_WALK] if fault.kind == UNWINDER else ["false stack", "false register"]
    with tempfile.TemporaryDirectory() as folder:
        opinions = second_opinions(debuggee(fault.case), Path(folder), findings)
    for opinion in opinions:
        if opinion.text not in wanted:
            raise Unconfirmed(f"{opinion.function}+{opinion.offset}: {opinion.text}")


def by_readelf(case: Case, findings: list[Json]) -> None:
    module = debuggee(case).module
    for finding in findings:
        if any(reading["has_fde"] for reading in readings(finding, module)):
            raise Unconfirmed(f"an FDE covers {culprit(case, finding)}")


def by_libgcc(stepwind: str, fault: Fault, findings: list[Json]) -> None:
    """For code that is in no file, and for the start of a thread, which no call leads to."""

    def place(finding: Json) -> str:
        return f"{finding['function']}+{finding['offset']}"

    run = fault.case.run(stepwind, "--adapter=libgcc", "--distinct")
    if right := {*map(place, findings)} - {*map(place, run["findings"])}:
        raise Unconfirmed(f"libgcc is right at {', '.join(sorted(right))}")


def confirm(stepwind: str, fault: Fault, findings: list[Json]) -> str:
    """Returns the name of the witness."""
    findings = [nameable(fault.case, finding) for finding in sample(fault.case, findings)]
    if fault.witness == "libgcc":
        by_libgcc(stepwind, fault, findings)
        return "libgcc"
    if fault.kind == MISSING:
        by_readelf(fault.case, findings)
        return "readelf"
    by_gdb(fault, findings)
    return "gdb"
