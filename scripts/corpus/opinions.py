"""Asks readelf and gdb about Stepwind's findings."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Any

from builds import output
from modules import Module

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
# gdb cannot strip qemu's pointer signatures, so the processor is one that makes none.
ARM_CPU = "cortex-a72"
# The C library should choose the same string functions as on the emulated processor.
X86_TUNABLES = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512VL,-AVX2,-AVX,-Fast_Unaligned_Load"


@dataclass(frozen=True)
class Debuggee:
    """How gdb is to run the program that Stepwind ran."""

    arch: str
    command: list[str]
    environment: list[str]
    module: Callable[[str], Module]  # By the name that Stepwind gives it.
    qemu: tuple[str, Path] | None  # A processor and a root. Without them it runs natively.
    is_partial: bool = False  # Whether the true stacks stop short of the root.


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


def second_opinions(debuggee: Debuggee, folder: Path, findings: list[Json]) -> list[Opinion]:
    if not findings:
        return []
    findings = distinct(findings)
    groups = [list(readings(finding, debuggee.module)) for finding in findings]
    asked = {"is_partial": debuggee.is_partial, "questions": list(chain(*groups))}
    (folder / "questions.json").write_text(json.dumps(asked))
    said = iter(ask_gdb(debuggee, folder))
    opinions = []
    for finding, group in zip(findings, groups, strict=True):
        frame, (is_confirmed, text) = finding["blame"]["frame"], max(next(said) for _ in group)
        opinions.append(Opinion(frame["function"], frame["offset"], is_confirmed, text))
    return opinions


def ask_gdb(debuggee: Debuggee, folder: Path) -> list[tuple[bool, str]]:
    def debug(settings: list[str], start: str) -> list[tuple[bool, str]]:
        flags = [f"-iex={setting}" for setting in SETTINGS + settings] + [f"-ex={start}"]
        witness = Path(__file__).with_name("witness.py")
        (folder / "opinions.json").unlink(missing_ok=True)
        # The exit status is that of the last command, which fails if the witness did not finish.
        flags += [f"-x={witness}", "-ex=python open('opinions.json')"]
        output("gdb-multiarch", "-nx", "-batch", *flags, "--args", *debuggee.command, cwd=folder)
        opinions = json.loads((folder / "opinions.json").read_text())
        return [(is_confirmed, text) for is_confirmed, text in opinions]

    if not debuggee.qemu:
        return debug([f"set environment {variable}" for variable in debuggee.environment], "starti")
    socket = folder / "gdb"
    socket.unlink(missing_ok=True)
    (cpu, root), variables = debuggee.qemu, (v.split("=", 1) for v in debuggee.environment)
    qemu_path = shutil.which(f"qemu-{debuggee.arch}") or f"qemu-{debuggee.arch}"
    command = [qemu_path, "-cpu", cpu, "-L", str(root), "-g", socket.name, *debuggee.command]
    with subprocess.Popen(
        command, cwd=folder, env=dict(variables), stderr=subprocess.DEVNULL
    ) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.01)
            return debug([f"set sysroot {root}"], f"target remote ./{socket.name}")
        finally:
            qemu.kill()
