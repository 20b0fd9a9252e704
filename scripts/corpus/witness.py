"""Runs inside gdb. Takes the real program to each finding, and says what gdb's unwinder sees there.

The oracle's stack is only a claim here. A breakpoint at the call that made the disputed frame
records the stack and the registers, and one at its return address forgets them. A finding's
instruction counts only while that call is live, and was made from the stack that the oracle gives.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import gdb

Stack = list[
    tuple[int | None, bool]
]  # Each address, if it is in a file, and whether it is optional.
MAX_FRAMES = 64


def frames() -> list[gdb.Frame]:
    found: list[gdb.Frame] = []
    frame: gdb.Frame | None = gdb.newest_frame()
    try:
        while frame and len(found) < MAX_FRAMES:
            frame.pc()  # Fails if the return address cannot be read.
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                found.append(frame)
            frame = frame.older()
    except gdb.error:
        pass
    return found


def register(frame: gdb.Frame, name: str) -> int | None:
    try:
        return int(frame.read_register(name)) % 2**64
    except gdb.error:
        return None


def departure(walk: list[int | None], truth: Stack) -> int | None:
    """The index of the first true frame that a walk misses, or `None` if it is exact."""
    rest = list(walk)
    for index, (address, is_optional) in enumerate(truth):
        if rest and address in (rest[0], None):
            del rest[0]
        elif not is_optional:
            return index
    return len(truth) if rest and not REQUEST["is_partial"] else None


@cache
def call_before(address: int | None, offset: int | None) -> int | None:
    """The call that returns to this offset in a function. A signal or a new stack has none."""
    if not address or not offset:
        return None
    architecture = gdb.selected_inferior().architecture()
    last = architecture.disassemble(address - (4 if IS_ARM else offset), address - 1)[-1]
    return last["addr"] if re.match(r"(\w+ )?(call|bl\s|blr)", last["asm"]) else None


def locate(frame: dict[str, Any]) -> int | None:
    if frame["start"] is None:
        return None
    return TEXTS[frame["module"]].start + int(frame["start"] + frame["offset"])


def is_code(address: int) -> bool:
    return any(address in text for text in TEXTS.values())


class Call(NamedTuple):
    """A call that has not returned."""

    sp: int
    is_from_true_stack: bool
    register: int | None


class Question:
    def __init__(self, asked: dict[str, Any]) -> None:
        self.asked, self.opinion, self.is_confirmed = asked, "the true stack never came up", False
        self.truth = [(locate(frame), frame.get("optional", False)) for frame in asked["expected"]]
        self.pc, self.blamed = self.truth[0][0], asked["blame"]["index"]
        self.register = asked["register"] and asked["register"]["register"]
        self.calls = [call_before(locate(f), f.get("offset")) for f in asked["expected"]]
        # The index of the disputed frame, or else of the nearest that a call made.
        first = asked["register"]["index"] if self.register else self.blamed + 1
        nearest = [*range(first, len(self.truth)), *range(first - 1, 0, -1)]
        self.anchor = next(i for i in nearest if self.calls[i] and not self.truth[i][1])
        self.call, self.back = self.calls[self.anchor], self.truth[self.anchor][0]
        self.live: list[Call] = []
        # The address of a frame that gdb has and the oracle has not, and the call that it is under.
        self.extra: tuple[int, Call] | None = None

    def is_ready(self) -> bool:
        return bool(self.live) and self.live[-1].is_from_true_stack

    def breakpoints(self) -> list[int | None]:
        waits = [self.call, self.pc if self.is_ready() else None, self.back if self.live else None]
        return [*waits, self.extra[0]] if self.extra else waits

    def confirm(self, opinion: str) -> None:
        self.opinion, self.is_confirmed = opinion, True

    def passed(self, pc: int, sp: int) -> None:
        if self.extra and self.extra[0] == pc:
            self.extra = None
        if self.extra and (self.back, self.extra[1].sp) == (pc, sp):
            self.confirm("false stack")  # Control never came back through the extra frame.
        if pc in (self.call, self.back):
            self.live = [call for call in self.live if call.sp != sp]

    def called(self, walk: list[gdb.Frame], sp: int, disputed: set[int | None]) -> None:
        wrong = departure([self.back, *(f.pc() for f in walk[1:])], self.truth[self.anchor :])
        # gdb cannot see past the first frame of a second stack, or a table that is blamed.
        crossed = range(self.anchor, self.anchor + (wrong or 0))
        excuses = (self.truth[i][0] in disputed or not self.calls[i] for i in crossed)
        value = self.register and register(walk[0], self.register)
        self.live.append(Call(sp, wrong is None or any(excuses), value))

    def is_abandoned(self, top: gdb.Frame, sp: int) -> bool:
        """Whether sp has left the disputed frame, as after a `longjmp` that the oracle missed."""
        if sp < self.live[-1].sp or not all(self.calls[1 : self.anchor]):
            return False
        # A leaf has its caller's sp on aarch64. On x86-64 it must have popped its return address.
        registers = (register(top, r.name) for r in top.architecture().registers("general"))
        return sp > self.live[-1].sp or not (IS_ARM or self.back in registers)

    def reached(self, walk: list[gdb.Frame], sp: int) -> None:
        theirs = departure([frame.pc() for frame in walk], self.truth)
        ours = departure([locate(frame) for frame in self.asked["actual"]], self.truth)
        if theirs is not None and theirs <= self.blamed:
            return  # Another chain of calls has led here.
        call, outer = self.live[-1], walk[self.anchor :]
        is_deeper = (self.back, call.sp) in [(f.pc(), register(f, "sp")) for f in outer[1:]]
        if self.is_abandoned(walk[0], sp):
            self.opinion = "the true stack has a frame that sp has left"
        elif not self.asked["has_fde"]:
            self.confirm("no FDE")
        elif is_deeper and outer[0].pc() != self.back and is_code(outer[0].pc()):
            self.opinion = "gdb finds a frame that the true stack lacks"
            self.extra = outer[0].pc(), call
        elif theirs is not None and theirs <= (ours or self.anchor):
            self.confirm("false stack")
        elif not self.register or len(walk) <= self.asked["register"]["index"]:
            self.opinion = "gdb's walk is better than dwarf's"
        elif register(walk[self.asked["register"]["index"]], self.register) == call.register:
            self.opinion = "gdb has the register right"
        else:
            self.confirm("false register")


def look(questions: list[Question], pc: int, sp: int) -> None:
    """Walks as a signal handler would, with what lies below the red zone overwritten."""
    inferior = gdb.selected_inferior()
    patches = {sp - (0 if IS_ARM else 128) - 512: b"\xa5" * 512}
    if not IS_ARM:
        patches[pc] = b"\x90"  # At a `ret`, gdb would ignore the table.
    saved = {at: bytes(inferior.read_memory(at, len(patch))) for at, patch in patches.items()}
    for at, patch in patches.items():
        inferior.write_memory(at, patch)
    gdb.invalidate_cached_frames()
    walk = frames()
    for question in questions:
        question.reached(walk, sp)
    for at, contents in saved.items():
        inferior.write_memory(at, contents)


def follow(questions: list[Question]) -> None:
    disputed = {question.truth[question.blamed][0] for question in questions}
    breakpoints: dict[int | None, gdb.Breakpoint] = {}
    while questions and gdb.selected_inferior().pid:
        pc, sp = gdb.newest_frame().pc(), int(gdb.newest_frame().read_register("sp"))
        for question in questions:
            question.passed(pc, sp)
        if here := [q for q in questions if q.pc == pc and q.is_ready()]:
            look(here, pc, sp)
        if calling := [q for q in questions if q.call == pc]:
            walk = frames()
            for question in calling:
                question.called(walk, sp, disputed)
        questions = [question for question in questions if not question.is_confirmed]
        wanted = {address for q in questions for address in q.breakpoints() if address}
        for address in breakpoints.keys() - wanted:
            breakpoints.pop(address).delete()
        for address in wanted - breakpoints.keys():
            breakpoints[address] = gdb.Breakpoint(f"*{address:#x}", internal=True)
        gdb.execute("continue")


def files() -> str:
    return gdb.execute("info files", to_string=True)


REQUEST = json.loads(Path("questions.json").read_text())
PROGRAM = re.findall(r'Symbols from "(.*)"', files())[0]
# The libraries are loaded by the time that the program reaches its entry point.
entry = re.findall(r"Entry point: (\w+)", files())[0]
if gdb.newest_frame().pc() != int(entry, 16):
    gdb.execute(f"tbreak *{entry}")
    gdb.execute("continue")
IS_ARM = gdb.selected_inferior().architecture().name() == "aarch64"
listed = re.findall(r"(\w+) - (\w+) is \.text(?: in (.*))?\n", files())
TEXTS = {Path(path or PROGRAM).name: range(int(a, 16), int(b, 16)) for a, b, path in listed}
everything = [Question(asked) for asked in REQUEST["questions"]]
follow(everything)
Path("opinions.json").write_text(json.dumps([(q.is_confirmed, q.opinion) for q in everything]))
