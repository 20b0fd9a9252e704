"""The catalogue in `faults.toml`: which findings have which cause."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cases import Case, Json

KINDS = WRONG, MISSING, UNWINDER = "wrong", "missing", "unwinder"
CATALOGUE = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())


def kind_of(finding: Json) -> str | None:
    """A finding that blames no table has none."""
    table = (finding["blame"] or {}).get("table")
    return table and {"missing": MISSING, "right": UNWINDER}.get(table["is"], WRONG)


def culprit(case: Case, finding: Json) -> str:
    """What the catalogue's patterns are looked for in."""
    blame = finding["blame"] or {"frame": finding}
    function, offset = blame["frame"].get("function"), blame["frame"].get("offset")
    module, table = blame.get("module") or "-", (blame.get("table") or {}).get("is")
    return f"{case.arch} {case.program} {module} {function}+{offset} {table}"


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    package: str
    function: str
    what: str
    blames: str
    case: Case
    during: str
    registers: bool = False
    unwinder: str = "dwarf"
    witness: str = "gdb"

    def causes(self, case: Case, finding: Json) -> bool:
        is_blamed = re.search(self.blames, culprit(case, finding))
        return kind_of(finding) == self.kind and bool(is_blamed)

    def flags(self) -> list[str]:
        how = "unwinder" if self.unwinder in ("dwarf", "framehop") else "adapter"
        return [f"--{how}={self.unwinder}", *["--registers"] * self.registers]


@cache
def faults() -> list[Fault]:
    return [
        Fault(name, kind, **entry | {"case": Case.parse(entry["case"])})
        for kind in KINDS
        for name, entry in CATALOGUE[kind].items()
    ]


def is_explained(case: Case, finding: Json) -> bool:
    """Whether the catalogue has the cause of a finding of `dwarf`, or a reason not to count it."""
    tables = (fault for fault in faults() if fault.kind != UNWINDER)
    return any(fault.causes(case, finding) for fault in tables) or any(
        re.search(entry["blames"], culprit(case, finding)) for entry in CATALOGUE["dismissed"]
    )
