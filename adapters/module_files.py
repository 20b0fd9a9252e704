"""Gives a debugger an ELF file for each module: its own, or else a stripped likeness."""

import os
import struct
import sys
from pathlib import Path
from typing import Any

MACHINES = {"x86_64": 62, "aarch64": 183}
CODE = (".text", ".init", ".fini", ".plt", ".iplt")
LINKED = (".dynamic", ".init", ".note.gnu.build-id")
HEADER, SEGMENT = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQQQ")
SECTION, SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")
PROGBITS, SYMTAB, STRTAB = 1, 2, 3
ALLOC, EXECUTE = 2, 4


def file_for(module: dict[str, Any], arch: str, folders: list[str], spare: Path) -> Path:
    """The module's own file, or else `spare`, to which its likeness is written."""
    if path := find(module, arch, folders):
        return path
    # A scenario's code and the vDSO never had a file.
    if any(section["name"] in LINKED for section in module["sections"]):
        print(
            f"{Path(sys.argv[0]).name}: found no file for `{module['name']}`, so it has no "
            "symbols. Give its folder as an argument of the adapter.",
            file=sys.stderr,
        )
    spare.write_bytes(likeness(module, arch))
    return spare


def find(module: dict[str, Any], arch: str, folders: list[str]) -> Path | None:
    """A file of the module's name that has the bytes of all its sections."""
    triple = f"{arch}-linux-gnu"
    usual = [".", *os.get_exec_path(), f"/usr/{triple}/lib", f"/usr/lib/{triple}"]
    loaded = [section for section in module["sections"] if int(section["address"], 16)]
    for path in (Path(folder, module["name"]) for folder in folders + usual):
        contents = path.read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else b""
        if contents.startswith(b"\x7fELF") and all(
            bytes.fromhex(section["data"]) in contents for section in loaded
        ):
            return path.resolve()
    return None


def likeness(module: dict[str, Any], arch: str) -> bytes:
    """The module's sections, at the addresses that its file states, and each in a segment."""
    sections, bias = module["sections"], int(module["bias"], 16)
    body = bytearray(HEADER.size + SEGMENT.size * len(sections))
    names, headers, segments = bytearray(1), [bytes(SECTION.size)], []

    def add(
        name: str, kind: int, data: bytes, address: int = 0, flags: int = 0, link: int = 0
    ) -> None:
        if flags:
            access = 5 if flags & EXECUTE else 4
            segments.append(
                SEGMENT.pack(1, access, len(body), address, address, len(data), len(data), 1)
            )
        info, entry_size = (1, SYMBOL.size) if kind == SYMTAB else (0, 0)
        headers.append(
            SECTION.pack(
                len(names), kind, flags, address, len(body), len(data), link, info, 1, entry_size
            )
        )
        names.extend(name.encode() + b"\0")
        body.extend(data + bytes(-len(data) % 8))

    for section in sections:
        name, address, data = (
            section["name"],
            int(section["address"], 16),
            bytes.fromhex(section["data"]),
        )
        if address:
            add(
                name,
                PROGBITS,
                data,
                (address - bias) % 2**64,
                ALLOC | EXECUTE * name.startswith(CODE),
            )
        else:
            add(name, PROGBITS, data)
    if module["name"] == "[vdso]" and arch == "aarch64":
        # The kernel's has this symbol, after a `nop`, and lldb knows a signal frame by it.
        start = int(sections[0]["address"], 16) + 4
        add(
            ".symtab",
            SYMTAB,
            bytes(SYMBOL.size) + SYMBOL.pack(1, 0x12, 0, 1, start, 8),
            link=len(headers) + 1,
        )
        add(".strtab", STRTAB, b"\0__kernel_rt_sigreturn\0")
    add(".shstrtab", STRTAB, bytes(names) + b".shstrtab\0")

    # 64 bits, little-endian, for Linux; a shared object.
    start_of_file = HEADER.pack(
        b"\x7fELF\2\1\1\3", 3, MACHINES[arch], 1, 0, HEADER.size, len(body), 0,
        HEADER.size, SEGMENT.size, len(segments), SECTION.size, len(headers), len(headers) - 1,
    ) + b"".join(segments)  # fmt: skip
    return start_of_file + body[len(start_of_file) :] + b"".join(headers)
