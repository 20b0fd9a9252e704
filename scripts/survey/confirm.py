"""Has gdb, readelf or libgcc bear out the findings of one fault."""

import sys
import tempfile
from functools import cache
from pathlib import Path

from cases import NATIVE, Case, Json
from faults import MISSING, UNWINDER, WRONG, Fault, culprit
from roots import ARM, root

sys.path.append(str(Path(__file__).resolve().parents[1] / "corpus"))
from modules import Module
from opinions import ARM_CPU, Debuggee, second_opinions

# On this processor libraries choose the same code as they do under Stepwind.
X86_CPU = "Nehalem,+aes,+pclmulqdq,+bmi1,+bmi2,+adx"
SAMPLE_SIZE = 6
WANTED = {
    WRONG: ("false stack", "false register"),
    MISSING: ("no FDE",),
    UNWINDER: ("gdb's walk is better than dwarf's",),
}


class Unconfirmed(Exception):
    """The witness does not see what Stepwind does."""


def sample(case: Case, findings: list[Json]) -> list[Json]:
    """Findings for instructions that are spread evenly over those that are blamed."""
    nearest_last = sorted(findings, key=lambda finding: -finding["blame"]["index"])
    places = {culprit(case, finding): finding for finding in nearest_last}
    ordered = sorted(places.values(), key=lambda finding: finding["example_stop"])
    return ordered[:: -(-len(ordered) // SAMPLE_SIZE)]


def debuggee(case: Case) -> Debuggee:
    tree, program = root(case.arch), case.executable()
    folders = [program.parent, *(tree / f"{at}/{case.arch}-linux-gnu" for at in ("lib", "usr/lib"))]

    @cache
    def module(name: str) -> Module:
        for folder in folders:
            if (folder / name).exists():
                return Module(case.arch, folder / name, tree)
        raise LookupError(f"no library is called {name}")

    qemu = None if case.machine == NATIVE else (ARM_CPU if case.arch == ARM else X86_CPU, tree)
    command = [str(program), *case.arguments()]
    variables = case.environment()
    return Debuggee(case.arch, command, variables, module, qemu, case.judged, not qemu)


def by_gdb(fault: Fault, findings: list[Json]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        opinions = second_opinions(debuggee(fault.case), Path(folder), findings)
    for opinion in opinions:
        if opinion.text not in WANTED[fault.kind]:
            raise Unconfirmed(f"{opinion.function}+{opinion.offset}: {opinion.text}")


def by_libgcc(stepwind: str, fault: Fault, findings: list[Json]) -> None:
    """For generated code, in which gdb cannot be given a breakpoint beforehand."""

    def place(finding: Json) -> str:
        return f"{finding['function']}+{finding['offset']}"

    run = fault.case.run(stepwind, "--adapter=libgcc", "--distinct")
    if right := {*map(place, findings)} - {*map(place, run["findings"])}:
        raise Unconfirmed(f"libgcc is right at {', '.join(sorted(right))}")


def confirm(stepwind: str, fault: Fault, findings: list[Json]) -> str:
    """Returns the name of the witness."""
    if fault.witness == "libgcc":
        by_libgcc(stepwind, fault, sample(fault.case, findings))
        return "libgcc"
    by_gdb(fault, sample(fault.case, findings))
    return "readelf" if fault.kind == MISSING else "gdb"
