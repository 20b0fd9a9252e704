"""The builds: which program, by which compiler, with which flags."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "emu/fixtures/corpus"
X86, ARM = "x86_64", "aarch64"

MANIFEST = """\
package = { name = "prog", version = "0.0.0", edition = "2021" }
bin = [{ name = "prog", path = "coroutines.rs" }]
dependencies = { corosensei = "=0.3.4" }
workspace = {}
"""


def output(*command: str | Path, cwd: Path | None = None) -> str:
    """What a command prints. It must succeed."""
    return subprocess.run(
        command, cwd=cwd, check=True, capture_output=True, text=True, timeout=300
    ).stdout


@dataclass(frozen=True)
class Build:
    compiler: str
    arch: str
    source: str
    flags: str

    def __str__(self) -> str:
        return f"{self.compiler} {self.arch} {self.source} {self.flags}"

    def compile(self, folder: Path) -> None:
        """Makes `prog` in the folder, and `unstripped/prog`, which has symbols even under `-s`."""
        program = folder / "unstripped/prog"
        program.parent.mkdir(exist_ok=True)
        self.link(program.parent, [flag for flag in self.flags.split() if flag != "-s"])
        # Many symbols demangle to the same name, and a finding must lead to one address.
        if mangled := set(re.findall(r"(?m)^\w{16} . _([ZR]\S+)$", output("nm", program))):
            (folder / "renames").write_text("".join(f"_{name} m{name}\n" for name in mangled))
            output("llvm-objcopy-19", "--redefine-syms=renames", program, cwd=folder)
        shutil.copy(program, folder)
        if "-s" in self.flags.split():
            output(f"{self.arch}-linux-gnu-strip", folder / "prog")

    def link(self, folder: Path, flags: list[str]) -> None:
        source = SOURCES / self.source
        if self.compiler == "cargo":
            shutil.copy(source, folder)
            (folder / "Cargo.toml").write_text(MANIFEST)
            output("cargo", "rustc", "--target-dir=target", "--", *flags, cwd=folder)
            shutil.copy(folder / "target/debug/prog", folder)
            return
        is_cpp = source.suffix == ".cc"
        driver = {
            "gcc": [f"{self.arch}-linux-gnu-{'g++' if is_cpp else 'gcc'}"],
            "clang": [
                "clang++-19" if is_cpp else "clang-19",
                f"--target={self.arch}-linux-gnu",
                "-fuse-ld=lld",
            ],
            "rustc": ["rustc", "--edition=2021"],
        }[self.compiler]
        libraries = ["-lboost_context"] if self.source == "fibers.cc" else []
        output(*driver, *flags, source, *libraries, "-o", "prog", cwd=folder)


SAMPLE = [
    Build("gcc", X86, "calls.c", "-O2 -mindirect-branch=thunk -mfunction-return=thunk"),
    Build("gcc", X86, "calls.c", "-O2 -mindirect-branch=thunk-inline"),
    Build("gcc", X86, "jumps.c", "-O2"),
    Build("gcc", X86, "signals.c", "-Os -static"),
    Build("gcc", ARM, "contexts.c", "-O2"),
    Build("gcc", ARM, "frames.c", "-O2 -fstack-clash-protection -fstack-protector-all"),
    Build("clang", ARM, "calls.c", "-Oz -mllvm -enable-machine-outliner=always"),
    Build("clang", ARM, "frames.c", "-Oz -mllvm -enable-machine-outliner=always"),
    Build("clang", X86, "exceptions.cc", "-O2 -fsplit-machine-functions -mllvm -mfs-split-ehcode"),
    Build("clang", X86, "frames.c", "-O2 -fsanitize=undefined"),
    Build("clang", X86, "fibers.cc", "-O2"),
    Build("rustc", X86, "panics.rs", "-Copt-level=3"),
]


def corpus() -> Iterator[Build]:
    _comment, *paragraphs = Path(__file__).with_name("builds.txt").read_text().split("\n\n")
    for heading, *variants in map(str.splitlines, paragraphs):
        for parts in product(*map(str.split, heading.split("|")), map(str.strip, variants)):
            yield Build(*parts)
