"""Shows Stepwind's samples to a debugger as the stops of a process, in gdb's remote protocol.

    Stepwind <-- docs/protocol.md --> this server <-- a socket in its own folder --> the debugger

The debugger starts in that folder and calls its adapter's `follow`, which reads `job.json` and
connects. At each stop it writes `answer.json` and continues, so the debugger drops and keeps the
same caches as on a live process.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import module_files

Message = dict[str, Any]

# In the order of the remote protocol.
REGISTERS = {
    "x86_64": "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 pc".split(),
    "aarch64": [f"x{number}" for number in range(31)] + ["sp", "pc"],
}
CALLEE_SAVED = {
    "x86_64": "rbx rbp r12 r13 r14 r15".split(),
    "aarch64": [f"x{number}" for number in range(19, 30)],
}
MAX_FRAMES = 1 << 16
INTERRUPTED = "T02thread:1;"
REPLIES = {
    "qSupported": "PacketSize=4000;QStartNoAckMode+;qXfer:features:read+",
    "QStartNoAckMode": "OK",
    "?": INTERRUPTED,
    "qC": "QC1",
    "qfThreadInfo": "m1",
    "qsThreadInfo": "l",
    "qAttached": "1",
}


@dataclass
class Debugger:
    program: str
    arguments: Callable[[str], list[str]]
    """Those that make it run a line of Python."""
    masks: list[str]
    """Its names for the registers that say which bits of a pointer are a signature."""


def send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def receive() -> Message:
    message: Message = json.loads(sys.stdin.readline() or sys.exit())
    return message


def description(arch: str, masks: list[str]) -> str:
    """The registers, in XML. Both debuggers know those of x86-64 already."""
    if arch == "x86_64":
        return "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi></target>"

    def tags(names: list[str], bits: int, kind: str = "int") -> str:
        return "".join(f'<reg name="{name}" bitsize="{bits}" type="{kind}"/>' for name in names)

    features = {
        "core": tags(REGISTERS[arch], 64) + tags(["cpsr"], 32),
        "pauth": tags(masks, 64),
        # Without these, gdb takes its own register for the signing state to be q0.
        "fpu": tags([f"v{number}" for number in range(32)], 128, "uint128")
        + tags(["fpsr", "fpcr"], 32),
    }
    body = "".join(
        f'<feature name="org.gnu.gdb.aarch64.{name}">{text}</feature>'
        for name, text in features.items()
    )
    return f"<target><architecture>aarch64</architecture><osabi>GNU/Linux</osabi>{body}</target>"


def registers(process: Message, sample: Message) -> str:
    def encode(word: str) -> str:
        return int(word, 16).to_bytes(8, "little").hex()

    values = sample["registers"] | {"pc": sample["pc"]}
    general = "".join(encode(values[name]) for name in REGISTERS[process["arch"]])
    # A sample has no flags, segment registers or vector registers, and no unwinder needs them.
    if process["arch"] == "x86_64":
        return general + "00" * 28
    return general + "00" * 4 + encode(process["signature_mask"]) * 2 + "00" * (32 * 16 + 8)


def memory(sample: Message, address: int, size: int) -> str:
    offset = address - int(sample["sp"], 16)
    if 0 <= offset <= len(sample["stack"]) // 2 - size:
        return str(sample["stack"][2 * offset : 2 * (offset + size)])
    send(type="read", address=hex(address), size=size)
    return receive()["data"] or "E01"


def packets(connection: socket.socket) -> Iterator[str]:
    """The body of each `$body#checksum`."""
    pending = b""
    while data := connection.recv(1 << 16):
        pending += data
        while 0 <= (end := pending.find(b"#")) <= len(pending) - 3:
            yield pending[pending.index(b"$") + 1 : end].decode("latin-1")
            pending = pending[end + 3 :]


def converse(
    connection: socket.socket, debugger: Debugger, folder: Path, process: Message, sample: Message
) -> Message:
    """Answers samples, from this one on, and returns the `attach` that follows them."""
    acknowledgement, answer = "+", folder / "answer.json"
    for packet in packets(connection):
        if packet == "c":
            send(type="stack", id=sample["id"], **json.loads(answer.read_text()))
            answer.unlink()
            if (sample := receive())["type"] == "attach":
                return sample
            reply = INTERRUPTED
        elif packet == "g":
            reply = registers(process, sample)
        elif packet.startswith("m"):
            reply = memory(sample, *(int(number, 16) for number in packet[1:].split(",")))
        elif packet.startswith("qXfer:features:read:target.xml:"):
            start, size = (int(number, 16) for number in packet.split(":")[-1].split(","))
            part = description(process["arch"], debugger.masks)[start : start + size]
            reply = ("m" if len(part) == size else "l") + part
        elif packet.startswith(("H", "T", "Z0", "z0")):
            reply = "OK"  # There is one thread, and no breakpoint is ever hit.
        else:
            reply = REPLIES.get(packet.split(":")[0], "")
        connection.sendall(f"{acknowledgement}${reply}#{sum(reply.encode()) % 256:02x}".encode())
        if packet == "QStartNoAckMode":
            acknowledgement = ""
    raise ConnectionError("it has hung up")


def write_job(folder: Path, process: Message, sample: Message) -> None:
    arch, files = process["arch"], []
    for number, module in enumerate(process["modules"]):
        path = module_files.file_for(module, arch, sys.argv[1:], folder / f"{number}.so")
        files.append((str(path), int(module["bias"], 16)))
    wanted = CALLEE_SAVED[arch] if sample["wants_registers"] else []
    job = {"arch": arch, "files": files, "registers": wanted, "max_frames": MAX_FRAMES}
    (folder / "job.json").write_text(json.dumps(job))


def start(debugger: Debugger, folder: Path) -> subprocess.Popen[bytes]:
    python = f"import runpy; runpy.run_path({os.path.abspath(sys.argv[0])!r})['follow']()"
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [os.path.abspath(shutil.which(debugger.program) or ""), *debugger.arguments(python)],
            cwd=folder,
            env=os.environ | {"DEBUGINFOD_URLS": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
        )


def accept(listener: socket.socket, child: subprocess.Popen[bytes]) -> socket.socket:
    listener.settimeout(0.1)
    while child.poll() is None:
        with contextlib.suppress(TimeoutError):
            return listener.accept()[0]
    raise ConnectionError("it has ended without connecting")


def debug(debugger: Debugger, process: Message, sample: Message) -> Message:
    """Runs one debugger, for as long as the modules stay as they are."""
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as listener:
        folder = Path(name)
        write_job(folder, process, sample)
        with contextlib.chdir(folder):  # A socket's path must be short.
            listener.bind("socket")
        listener.listen()
        child = start(debugger, folder)
        try:
            with accept(listener, child) as connection:
                return converse(connection, debugger, folder, process, sample)
        except ConnectionError as error:
            log = (folder / "log").read_text(errors="replace")
            sys.exit(f"{debugger.program}: {error}\n{log[-2000:]}".strip())
        finally:
            child.kill()
            child.wait()


def serve(debugger: Debugger) -> None:
    send(type="hello", version=1, view="physical")
    process = receive()
    while True:
        if process["os"] != "linux":
            send(type="refuse", reason="this adapter takes Linux programs only")
        elif not shutil.which(debugger.program):
            send(type="refuse", reason=f"`{debugger.program}` is not installed")
        else:
            send(type="ready")
        message = receive()
        process = debug(debugger, process, message) if message["type"] == "sample" else message
