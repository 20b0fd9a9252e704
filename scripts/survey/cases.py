"""The runs: which program, on which machine, in which variant, with which workloads."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from programs import INTERPRETERS, SOURCES, build
from roots import X86, root

Json = dict[str, Any]

# The host's own x86-64 processor. The other two machines are the emulated architectures.
NATIVE = "native"


def ia32cap(ecx: list[int], ebx: list[int]) -> str:
    """Tells OpenSSL of an Intel processor with SSE2, and these bits of `cpuid` leaves 1 and 7."""
    edx = [4, 23, 24, 25, 26, 30]
    first = sum(1 << bit for bit in edx + [32 + bit for bit in ecx])
    return f"OPENSSL_ia32cap={first:#x}:{sum(1 << bit for bit in ebx):#x}"


SSSE3 = [9]
AES = [*SSSE3, 1, 19, 25]
AVX = [*AES, 22, 26, 27, 28]
BMI, ADX, AVX2, SHA, AVX512 = [3, 8], [19], [5], [29], [16, 17, 21, 30, 31]
HWCAPS = "GLIBC_TUNABLES=glibc.cpu.hwcaps="

# The variable that selects each variant of a program's code.
VARIANTS = {
    "openssl": {
        "sse2": ia32cap([], []),
        "ssse3": ia32cap(SSSE3, []),
        "aesni": ia32cap(AES, []),
        "adx": ia32cap(AES, BMI + ADX),
        "avx": ia32cap(AVX, []),
        "avx2": ia32cap(AVX, BMI + ADX + AVX2),
        "sha": ia32cap(AVX, BMI + ADX + AVX2 + SHA),
        "avx512": ia32cap(AVX, BMI + ADX + AVX2 + AVX512),
        "armv8": "OPENSSL_armcap=0",
        "neon": "OPENSSL_armcap=0x1",
        "crypto": "OPENSSL_armcap=0x7d",
    },
    "gcrypt": {
        "plain": "WITHOUT=all",
        "avx": "WITHOUT=intel-avx2,intel-bmi2,intel-shaext,intel-vaes-vpclmul",
        "avx2": "WITHOUT=intel-shaext,intel-vaes-vpclmul",
    },
    "nettle": {
        "aesni": "NETTLE_FAT_OVERRIDE=vendor:intel,aesni,pclmul",
        "crypto": "NETTLE_FAT_OVERRIDE=aes,pmull,sha1,sha2",
    },
    "blas": {"sse3": "OPENBLAS_CORETYPE=Prescott", "haswell": "OPENBLAS_CORETYPE=Haswell"},
    "maths": {
        "sse2": f"{HWCAPS}-SSE4_1",
        "avx": f"{HWCAPS}-AVX512F,-AVX512DQ,-AVX2,-FMA",
        "avx2": f"{HWCAPS}-AVX512F,-AVX512DQ",
        "avx512f": f"{HWCAPS}-AVX512DQ",
    },
}


@dataclass(frozen=True)
class Case:
    program: str
    machine: str
    variant: str
    workloads: str

    @staticmethod
    def parse(text: str) -> "Case":
        program, machine, variant, workloads = text.split(maxsplit=3)
        return Case(program, machine, variant, workloads)

    def __str__(self) -> str:
        return f"{self.program} {self.machine} {self.variant} {self.workloads}"

    @property
    def arch(self) -> str:
        return X86 if self.machine == NATIVE else self.machine

    @property
    def judged(self) -> str:
        """The function whose calls are judged."""
        return INTERPRETERS[self.program].judged if self.program in INTERPRETERS else "judged"

    def environment(self) -> list[str]:
        return [] if self.variant == "-" else [VARIANTS[self.program][self.variant]]

    def executable(self) -> Path:
        if interpreter := INTERPRETERS.get(self.program):
            return root(self.arch) / "usr/bin" / interpreter.file
        return build(self.program, self.arch, self.machine == NATIVE)

    def arguments(self) -> list[str]:
        if interpreter := INTERPRETERS.get(self.program):
            return [*interpreter.flags, (SOURCES / self.workloads).read_text()]
        return self.workloads.split()

    def command(self, stepwind: str, *flags: str) -> list[str]:
        return [
            *(stepwind, "check", *flags),
            "--native" if self.machine == NATIVE else f"--root={root(self.arch)}",
            *(f"--env={variable}" for variable in self.environment()),
            f"--from={self.judged}",
            *("--run", str(self.executable()), *self.arguments()),
        ]

    def run(self, stepwind: str, *flags: str) -> Json:
        command = self.command(stepwind, "--format=json", *flags)
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        runs: list[Json] = json.loads(done.stdout)["runs"] if done.stdout else []
        if done.returncode not in (0, 1) or not runs or runs[0]["error"]:
            said = runs[0]["error"] if runs else done.stderr.strip()
            raise RuntimeError(said or f"exit status {done.returncode}")
        return runs[0]


def searches() -> Iterator[Case]:
    _comment, *paragraphs = Path(__file__).with_name("searches.txt").read_text().split("\n\n")
    for heading, *lines in map(str.splitlines, paragraphs):
        workloads = " ".join(" ".join(lines).split())
        for program, machine, variant in product(*map(str.split, heading.split("|"))):
            yield Case(program, machine, variant, workloads)
