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
BOTH = [X86, ARM]
CORE = "calls.c frames.c jumps.c exceptions.cc"
ALL = f"{CORE} signals.c contexts.c"
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
OUTLINE = "-Oz -mllvm -enable-machine-outliner=always"
SPLIT = "-O2 -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-1"
SPLIT_HANDLERS = "-O2 -fsplit-machine-functions -mllvm -mfs-split-ehcode"

# Compilers, architectures, programs, and the flags of each build.
MATRIX = [
    ("gcc clang", BOTH, CORE, LEVELS),
    ("gcc clang", BOTH, "signals.c contexts.c", ["-O0", "-O2", "-Os -static"]),
    ("gcc clang", BOTH, "calls.c frames.c jumps.c", ["-O2 -flto -static"]),
    ("gcc clang", BOTH, "exceptions.cc", ["-O2 -flto -static-pie"]),
    ("gcc clang", BOTH, "frames.c", ["-O2 -fstack-clash-protection -fstack-protector-all"]),
    ("gcc clang", BOTH, "jumps.c", ["-O2 -D_FORTIFY_SOURCE=2 -fno-omit-frame-pointer -s"]),
    ("gcc", BOTH, CORE, ["-O2 -freorder-blocks-and-partition -fshrink-wrap-separate -fno-plt"]),
    ("gcc", BOTH, "frames.c", ["-Og -fstack-check"]),
    (
        "gcc",
        [X86],
        "calls.c jumps.c",
        [
            "-O2 -mindirect-branch=thunk -mfunction-return=thunk",
            "-O2 -mindirect-branch=thunk-inline",
            "-O2 -fcf-protection",
        ],
    ),
    ("gcc", [X86], "calls.c frames.c", ["-O2 -fsplit-stack"]),
    ("gcc", BOTH, "calls.c exceptions.cc", ["-O2 -fsanitize=undefined -static-libubsan"]),
    ("gcc", [X86], "frames.c jumps.c", ["-O1 -fsanitize=address -static-libasan"]),
    ("gcc clang", [ARM], CORE, ["-O2 -mbranch-protection=standard"]),
    ("gcc clang", [ARM], "calls.c", ["-O2 -mharden-sls=all"]),
    ("clang", BOTH, CORE, [OUTLINE, SPLIT]),
    ("clang", BOTH, "calls.c", ["-O2 -flto=thin -fomit-frame-pointer -mllvm -enable-shrink-wrap"]),
    ("clang", [X86], "exceptions.cc", [SPLIT_HANDLERS]),
    ("clang", [X86], "calls.c jumps.c", ["-O2 -mretpoline", "-O2 -fbasic-block-sections=all"]),
    (
        "clang",
        [X86],
        "frames.c exceptions.cc",
        ["-O1 -fsanitize=address", "-O2 -fsanitize=safe-stack", "-O2 -fsanitize=undefined"],
    ),
    ("clang", [X86], "calls.c", ["-O1 -fsanitize=memory", "-O1 -fsanitize=thread"]),
    (
        "gcc clang",
        BOTH,
        ALL,
        ["-O2 -s", "-O2 -finstrument-functions -mcmodel=large -fno-pie -no-pie"],
    ),
    (
        "gcc clang",
        BOTH,
        "calls.c jumps.c",
        ["-O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables -funwind-tables"],
    ),
    ("gcc", [ARM], "frames.c jumps.c", ["-O1 -fsanitize=address -static-libasan"]),
    (
        "clang",
        [X86],
        "calls.c jumps.c",
        [
            "-O2 -mspeculative-load-hardening",
            "-O2 -mlvi-cfi",
            "-O2 -flto -fsanitize=cfi -fvisibility=hidden",
        ],
    ),
    ("clang", [ARM], "calls.c frames.c", ["-Oz -mllvm -homogeneous-prolog-epilog"]),
    ("gcc clang", [X86], "fibers.cc", ["-O0", "-O2", "-O2 -static-pie"]),
    ("rustc", [X86], "panics.rs", [f"-Copt-level={level}" for level in "0123sz"]),
    (
        "rustc",
        [X86],
        "panics.rs",
        ["-O -Clto", "-O -Cpanic=abort -Cforce-frame-pointers", "-O -Ctarget-feature=+crt-static"],
    ),
    ("cargo", [X86], "coroutines.rs", ["-Copt-level=0", "-Copt-level=3", "-Copt-level=z"]),
]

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
    Build("gcc", X86, "jumps.c", "-O2"),
    Build("gcc", X86, "signals.c", "-Os -static"),
    Build("gcc", ARM, "contexts.c", "-O2"),
    Build("gcc", ARM, "frames.c", "-O2 -fstack-clash-protection -fstack-protector-all"),
    Build("clang", ARM, "calls.c", OUTLINE),
    Build("clang", X86, "exceptions.cc", SPLIT_HANDLERS),
    Build("clang", X86, "frames.c", "-O2 -fsanitize=undefined"),
    Build("clang", X86, "fibers.cc", "-O2"),
    Build("rustc", X86, "panics.rs", "-Copt-level=3"),
]


def corpus() -> Iterator[Build]:
    for compilers, archs, sources, variants in MATRIX:
        for compiler, arch, source, flags in product(
            compilers.split(), archs, sources.split(), variants
        ):
            yield Build(compiler, arch, source, flags)
