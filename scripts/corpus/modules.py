"""What binutils say about a program or a library: where its functions and its FDEs are."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from builds import output


def indirect_stubs(arch: str, path: Path) -> list[tuple[int, int]]:
    """The entries of a static program's PLT, each with the address of its IFUNC's resolver."""
    relocations = re.findall(r"(\w+) +\w+ \w+_IRELATIVE +(\w+)", output("readelf", "-rW", path))
    resolvers = {int(slot, 16): int(resolver, 16) for slot, resolver in relocations}
    if not resolvers:
        return []
    code = output(f"{arch}-linux-gnu-objdump", "-d", "-j.plt", "-j.iplt", path)
    jumps = re.findall(r"(\w+):.*jmp +\*.*# (\w+)()", code)
    jumps += re.findall(r"(\w+):.*adrp\tx16, (\w+).*\n.*\[x16(?:, #(\d+))?\]", code)
    slots = {int(base, 16) + int(offset or 0): int(entry, 16) for entry, base, offset in jumps}
    return [(slots[slot], resolvers[slot]) for slot in slots.keys() & resolvers.keys()]


class Module:
    def __init__(self, arch: str, path: Path, root: Path = Path("/")) -> None:
        headers = output("readelf", "--wide", "--notes", "--sections", "--segments", path)
        sections = dict(re.findall(r"\] (\S+) +\S+ +([0-9a-f]{16})", headers))
        self.text = int(sections[".text"], 16)
        self.starts: dict[str, set[int]] = defaultdict(set)
        for name, address in sections.items():
            self.starts[{".init": "_init", ".fini": "_fini"}.get(name, name)] = {int(address, 16)}
        self.starts[path.name] = {int(re.findall(r"LOAD +\S+ (\S+)", headers)[0], 16)}
        ids = re.findall(r"Build ID: (..)(\S+)", headers)
        debug = [root / f"usr/lib/debug/.build-id/{head}/{rest}.debug" for head, rest in ids]
        files = [path, *filter(Path.exists, debug)]
        nm = f"{arch}-linux-gnu-nm"
        symbols = output(nm, "-C", "--synthetic", *files) + output(nm, "-CD", "--synthetic", path)
        for address, name in re.findall(r"(?m)^(\w{16}) [TtWwi] (.+)", symbols):
            self.starts[re.sub(r"\([^@]*|@(?!plt).*", "", name)].add(int(address, 16))
        for stub, resolver in indirect_stubs(arch, path):
            names = [name for name, starts in self.starts.items() if resolver in starts]
            for name in [f"sub_{resolver:x}", *names]:
                self.starts[f"{name}@plt"].add(stub)
        frames = output("readelf", "--debug-dump=frames,no-follow-links", path)
        bounds = re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", frames)
        self.fdes = [range(int(start, 16), int(end, 16)) for start, end in bounds]

    def find(self, function: str) -> list[int]:
        """The addresses in the file of the functions that Stepwind gives this name."""
        if re.fullmatch(r"sub_[0-9a-f]+", function):
            return [int(function[4:], 16)]
        return sorted(self.starts[function])

    def has_fde(self, address: int) -> bool:
        return any(address in fde for fde in self.fdes)


@cache
def library(arch: str, name: str) -> Module:
    return Module(arch, Path(output(f"{arch}-linux-gnu-gcc", f"-print-file-name={name}").strip()))
