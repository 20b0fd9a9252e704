"""Unpacks the surveyed packages into a root for each architecture. Nothing is installed."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path

X86, ARM = "x86_64", "aarch64"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stepwind/survey"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGES = """
    libc6-dev libc6-dbg libssl-dev libgmp-dev libgcrypt20-dev nettle-dev zlib1g-dev libzstd-dev
    libjpeg62-turbo-dev libdav1d-dev libx264-dev libffi-dev libboost-context1.74-dev libsodium-dev
    python3.11-minimal libpython3.11-stdlib python3-greenlet perl-base ruby3.1 lua5.4
    libluajit-5.1-dev php8.2-cli libpcre2-dev libaom-dev libopenblas-serial-dev libunwind8
""".split()
# Without what they depend on, which is a C compiler.
BARE_PACKAGES = ["ocaml", "ocaml-base"]


def output(*command: str | Path, cwd: Path | None = None) -> str:
    """What a command prints. It must succeed."""
    return subprocess.run(
        command, cwd=cwd, check=True, capture_output=True, text=True, timeout=900
    ).stdout


def mirror() -> str:
    uris = output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    for uri in uris.split():
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise LookupError("apt uses no mirror of Debian here")


def download(arch: str, state: Path) -> list[Path]:
    """The packages and all that they depend on, by an apt that has its own lists and status."""
    for folder in ("lists/partial", "cache/archives/partial", "none"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} bookworm main\n")
    name = {X86: "amd64", ARM: "arm64"}[arch]
    options = {
        "Dir::Etc::sourcelist": state / "sources.list",
        "Dir::Etc::sourceparts": state / "none",
        "Dir::State::lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::State::extended_states": state / "extended_states",
        "Dir::Cache": state / "cache",
        "APT::Architecture": name,
        "APT::Architectures": name,
    }
    apt = ["apt-get", "-qq", *(f"-o{option}={value}" for option, value in options.items())]
    output(*apt, "update", "--error-on=any")
    output(*apt, "install", "--download-only", "--no-install-recommends", *PACKAGES)
    output(*apt, "download", *BARE_PACKAGES, cwd=state / "cache/archives")
    return sorted((state / "cache/archives").glob("*.deb"))


def link_debug_files(libraries: Path, by_build_id: Path) -> None:
    """Puts glibc's symbols in `.debug`, where a native run finds them though it has no root."""
    (libraries / ".debug").mkdir()
    for library in libraries.glob("l*.so.*"):
        for head, rest in re.findall(r"Build ID: (..)(\w+)", output("readelf", "--notes", library)):
            debug, link = by_build_id / head / f"{rest}.debug", libraries / f".debug/{rest}.debug"
            if debug.exists() and not link.exists():
                link.hardlink_to(debug)


@cache
def root(arch: str) -> Path:
    """Fetches it on first use."""
    digest = sha256(" ".join(PACKAGES + BARE_PACKAGES).encode()).hexdigest()
    folder = CACHE / f"{arch}-{digest[:8]}"
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        tree, versions = Path(scratch, "tree"), []
        for package in download(arch, Path(scratch)):
            output("dpkg-deb", "--extract", package, tree)
            versions.append(output("dpkg-deb", "--show", package))
        (tree / "versions.txt").write_text("".join(versions))
        # The linker, gdb and the processor would follow an absolute link out of the root.
        for link in [path for path in tree.rglob("*") if path.is_symlink()]:
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(tree / target.relative_to("/"), link.parent))
        link_debug_files(tree / f"lib/{arch}-linux-gnu", tree / "usr/lib/debug/.build-id")
        shutil.move(tree, folder)
    return folder


def version(arch: str, package: str) -> str:
    """Without Debian's epoch, revision and suffixes."""
    lines = (root(arch) / "versions.txt").read_text().splitlines()
    whole = dict(line.split("\t") for line in lines)[package]
    return re.sub(r"^\d+:|(\+|\.dfsg|-).*", "", whole).replace("~", "-")
