"""Asks readelf and gdb about Stepwind's findings."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Any

from builds import ARM, output
from modules import Module, library

Json = dict[str, Any]

SETTINGS = [
    # The debug files of libraries take long to read, and add nothing.
    "set debug-file-directory",
    "set auto-load off",
    "set backtrace past-main on",
    "set backtrace past-entry on",
    "set breakpoint always-inserted on",
    "set displaced-stepping off",
    "handle SIGSEGV SIGUSR1 SIGUSR2 nostop noprint pass",
]


@dataclass(frozen=True)
class Opinion:
    function: str
    offset: int
    is_confirmed: bool
    text: str


def distinct(findings: list[Json]) -> list[Json]:
    """One finding for each blamed instruction and false register: the nearest, and the first."""
    chosen: dict[str, Json] = {}
    for finding in sorted(findings, key=lambda f: (f["blame"]["index"], f["example_stop"])):
        blame, register = finding["blame"], finding["register"]
        cause = blame["module"], blame["frame"], register and register["register"]
        chosen.setdefault(repr(cause), finding)
    return list(chosen.values())


def readings(finding: Json, module: Callable[[str], Module]) -> Iterator[Json]:
    """The finding with addresses for names: once, unless functions of its stack share a name."""

    def places(frame: Json) -> list[Json]:
        if frame.get("module") in (None, "[vdso]"):
            return [frame | {"start": None}]
        file = module(frame["module"])
        if not (starts := file.find(frame["function"])):
            raise LookupError(f"{frame['module']} has no symbol {frame['function']}")
        return [frame | {"start": start - file.text} for start in starts]

    index = finding["blame"]["index"]
    for expected in product(*map(places, finding["expected"])):
        blamed, has_fde = expected[index], True
        if blamed["start"] is not None:
            file = module(blamed["module"])
            has_fde = file.has_fde(file.text + blamed["start"] + blamed["offset"] - (index > 0))
        starts = {(frame.get("module"), frame["function"]): frame["start"] for frame in expected}
        actual = [
            frame | {"start": starts.get((frame.get("module"), frame["function"]))}
            for frame in finding["actual"]
        ]
        yield finding | {"expected": expected, "actual": actual, "has_fde": has_fde}


def second_opinions(arch: str, folder: Path, findings: list[Json]) -> list[Opinion]:
    if not findings:
        return []
    program, findings = Module(arch, folder / "unstripped/prog"), distinct(findings)
    groups = [
        list(readings(finding, lambda name: program if name == "prog" else library(arch, name)))
        for finding in findings
    ]
    (folder / "questions.json").write_text(json.dumps(list(chain(*groups))))
    said = iter(ask_gdb(arch, folder))
    opinions = []
    for finding, group in zip(findings, groups, strict=True):
        frame, (is_confirmed, text) = finding["blame"]["frame"], max(next(said) for _ in group)
        opinions.append(Opinion(frame["function"], frame["offset"], is_confirmed, text))
    return opinions


def ask_gdb(arch: str, folder: Path) -> list[tuple[bool, str]]:
    def debug(settings: list[str], start: str) -> list[tuple[bool, str]]:
        flags = [f"-iex={setting}" for setting in SETTINGS + settings] + [f"-ex={start}"]
        witness = Path(__file__).with_name("witness.py")
        (folder / "opinions.json").unlink(missing_ok=True)
        # The exit status is that of the last command, which fails if the witness did not finish.
        flags += [f"-x={witness}", "-ex=python open('opinions.json')"]
        output("gdb-multiarch", "-nx", "-batch", *flags, "prog", cwd=folder)
        return json.loads((folder / "opinions.json").read_text())

    if arch != ARM:
        # The C library should choose the same string functions as on the emulated processor.
        features = "-AVX512VL,-AVX2,-AVX,-Fast_Unaligned_Load"
        return debug([f"set environment GLIBC_TUNABLES=glibc.cpu.hwcaps={features}"], "starti")
    root, socket = f"/usr/{ARM}-linux-gnu", folder / "gdb"
    socket.unlink(missing_ok=True)
    # This gdb cannot strip qemu's pointer signatures, so the processor is one that makes none.
    command = [f"qemu-{ARM}", "-cpu", "cortex-a72", "-L", root, "-g", socket.name, "./prog"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.01)
            return debug([f"set sysroot {root}"], f"target remote ./{socket.name}")
        finally:
            qemu.kill()
