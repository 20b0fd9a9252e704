#!/usr/bin/env python3
"""A frame-pointer walker for `stepwind check --unwinder-cmd`. See docs/protocol.md."""

import json
import struct
import sys

FRAME_POINTER = {"x86_64": "rbp", "aarch64": "x29"}


def send(**message):
    print(json.dumps(message), flush=True)


def read(sample, address, size):
    """Bytes from the copy of the stack, or else from Stepwind."""
    offset = address - int(sample["sp"], 16)
    if 0 <= offset <= len(sample["stack"]) // 2 - size:
        return bytes.fromhex(sample["stack"][2 * offset : 2 * (offset + size)])
    send(type="read", address=hex(address), size=size)
    data = json.loads(sys.stdin.readline())["data"]
    if data is None:
        raise LookupError(f"cannot read memory at {address:#x}")
    return bytes.fromhex(data)


def walk(process, sample):
    """Yields the pc, then the return address of each frame record."""

    def check(fp, lowest):
        if fp and (fp % 4 or not lowest <= fp <= int(sample["stack_bounds"]["end"], 16) - 16):
            raise LookupError(f"{fp:#x} is not a usable frame pointer")
        return fp

    yield {"address": sample["pc"], "method": "registers"}
    fp = int(sample["registers"][FRAME_POINTER[process["arch"]]], 16)
    check(fp, int(sample["sp"], 16))
    while fp:
        link, address = struct.unpack("<QQ", read(sample, fp, 16))
        fp = check(link, fp + 1)
        address &= ~int(process["signature_mask"], 16)
        if fp or address:
            yield {"address": hex(address), "method": "frame-pointer"}


def main():
    send(type="hello", version=1, view="physical")
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "attach":
            process = message
            send(type="ready")
        elif message["type"] == "sample":
            frames, error = [], None
            try:
                for frame in walk(process, message):
                    frames.append(frame)
            except LookupError as reason:
                error = str(reason)
            send(type="stack", id=message["id"], frames=frames, error=error)


if __name__ == "__main__":
    main()
