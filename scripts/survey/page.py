"""The survey's tables in `docs/real-faults.md`."""

import re
from pathlib import Path
from typing import NamedTuple

from faults import CATALOGUE, KINDS, Fault
from roots import version

PAGE = Path(__file__).resolve().parents[2] / "docs/real-faults.md"
HEADING = "| Package | Function | What is wrong | Samples | Confirmed by | Command |\n"
HEADING += "| --- | --- | --- | --- | --- | --- |\n"


class Row(NamedTuple):
    fault: Fault
    share: float
    witness: str

    def __str__(self) -> str:
        fault, percent = self.fault, 100 * self.share
        share = f"{percent:.{0 if percent >= 10 else 1}f}%" if percent >= 0.05 else "Under 0.1%"
        package = fault.package
        if debian := CATALOGUE["packages"].get(package):
            package += f" {version(fault.case.arch, debian)}"
        samples = f"{share}{'*' * fault.registers} of {fault.during}"
        cells = [package, fault.function, fault.what, samples, self.witness]
        return f"| {' | '.join(cells)} | `survey {fault.name}` |"


def write(rows: list[Row]) -> None:
    """Replaces the rows of each kind's table. The page has them in the order of the kinds."""
    parts = re.split(re.escape(HEADING) + r"(?:\|.*\n)*", PAGE.read_text())
    tables = ["".join(f"{row}\n" for row in rows if row.fault.kind == kind) for kind in KINDS]
    rest = (HEADING + table + after for table, after in zip(tables, parts[1:], strict=True))
    PAGE.write_text(parts[0] + "".join(rest))
