"""The drivers, which are built against a root, and the interpreters, which run as they are."""

import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

from roots import X86, output, root

SOURCES = Path(__file__).with_name("drivers").resolve()

# Debian strips its shared libraries, so a driver links with the archive if there is one.
LIBRARIES = {
    "blas": "-l:openblas-serial/libopenblas.a -lm",
    "boost": "-l:libboost_context.a",
    "compress": "-l:libz.a -l:libzstd.a",
    "dav1d": "-ldav1d -laom",
    "ffi": "-l:libffi.a",
    "gcrypt": "-l:libgcrypt.a -lgpg-error -Wl,--wrap=getauxval",
    "glibc": "-lm -fexceptions -Wl,-z,lazy",
    "gmp": "-l:libgmp.a",
    "jpeg": "-l:libjpeg.a",
    "luajit": "-l:libluajit-5.1.a -lm",
    "maths": "-Wl,--no-as-needed -lm",
    "nettle": "-l:libnettle.a",
    "openssl": "-l:libcrypto.a",
    "pcre2": "-l:libpcre2-8.a",
    "sodium": "-l:libsodium.a",
    "strings": "",
    "x264": "-l:libx264.a -lm",
}


class Interpreter(NamedTuple):
    file: str
    flags: list[str]  # The text of a script follows them.
    judged: str  # The function that runs it.


INTERPRETERS = {
    "lua": Interpreter("lua5.4", ["-e"], "lua_pcallk"),
    "perl": Interpreter("perl", ["-e"], "perl_run"),
    "php": Interpreter("php8.2", ["-n", "-r"], "zend_eval_string_ex"),
    "python": Interpreter("python3.11", ["-c"], "PyRun_SimpleStringFlags"),
    "ruby": Interpreter("ruby3.1", ["--disable-gems", "-e"], "ruby_run_node"),
}


@cache
def build(program: str, arch: str, is_native: bool) -> Path:
    """Builds a driver in the root. For a native run it names the root's glibc by its full path."""
    tree = root(arch)
    folder = tree / ("survey-native" if is_native else "survey")
    folder.mkdir(exist_ok=True)
    libraries = [tree / f"{prefix}/{arch}-linux-gnu" for prefix in ("lib", "usr/lib")]
    # A cross compiler looks in its own folders first, whatever the sysroot.
    flags = [f"--sysroot={tree}", *(f"-{flag}{path}" for flag in "BL" for path in libraries)]
    headers = ["", f"{arch}-linux-gnu", f"{arch}-linux-gnu/openblas-serial"]
    flags += [f"-isystem{tree}/usr/include/{tail}" for tail in headers]
    flags += [f"-Wl,-rpath-link={path}" for path in libraries] + ["-Wl,-z,now"]
    if is_native:
        flags += [f"-Wl,--dynamic-linker={libraries[0]}/ld-linux-x86-64.so.2"]
        flags += [f"-Wl,--disable-new-dtags,-rpath={path}" for path in [*libraries, folder]]
    else:
        flags += [f"-Wl,-rpath=/{folder.name}"]
    gcc = [f"{arch}-linux-gnu-gcc", "-O2", "-Wall", "-Werror", *flags]
    if program == "ocaml":
        build_ocaml(arch, folder, gcc)
        return folder / program
    needed = LIBRARIES[program].split()
    if (program, arch) == ("maths", X86):
        needed.append("-lmvec")
    output(*gcc, SOURCES / f"{program}.c", *needed, "-o", folder / program)
    if program == "glibc":
        for name, dialect in [("calls", "gnu"), ("descriptors", "gnu2")]:
            dialect = dialect if arch == X86 else {"gnu": "trad", "gnu2": "desc"}[dialect]
            shared = ["-shared", "-fPIC", f"-mtls-dialect={dialect}"]
            output(*gcc, *shared, SOURCES / "tls.c", "-o", folder / f"{name}.so")
    return folder / program


def build_ocaml(arch: str, folder: Path, gcc: list[str]) -> None:
    """The root's own compiler runs under qemu, and calls the host's assembler and linker."""
    tree = root(arch)
    library = tree / "usr/lib/ocaml"
    shutil.copy(SOURCES / "raises.ml", folder)
    compiler = [f"qemu-{arch}", "-L", str(tree), f"{tree}/usr/bin/ocamlopt.opt"]
    flags = ["-nostdlib", "-I", str(library), "-output-obj", "raises.ml", "-o", "raises-all.o"]
    output(*compiler, *flags, cwd=folder)
    inputs = [SOURCES / "ocaml.c", folder / "raises-all.o", library / "libasmrun.a"]
    output(*gcc, f"-I{library}", *inputs, "-lm", "-o", folder / "ocaml")
