#!/usr/bin/env python3
"""Copy a data directory, with each FED's words in the order in which a detector sends them:
by link, chip and double column. Simulated samples tend to be sorted by module column instead."""

import argparse
import shutil
import struct
from pathlib import Path

import numpy as np

HEADER_BYTES = TRAILER_BYTES = 8


def reorder(payload: bytes) -> bytes:
    """For a FED with one header and one trailer. Padding words, which are 0, stay last."""
    words = np.frombuffer(payload[HEADER_BYTES:-TRAILER_BYTES], "<u4")
    address = np.where(words == 0, 1 << 24, words >> 8)
    ordered = words[np.argsort(address, kind="stable")]
    return payload[:HEADER_BYTES] + ordered.tobytes() + payload[-TRAILER_BYTES:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    args = parser.parse_args()
    args.target.mkdir()
    for path in args.source.glob("*.bin"):
        if path.name != "raw.bin":
            shutil.copyfile(path, args.target / path.name)
    with (args.source / "raw.bin").open("rb") as raw, (args.target / "raw.bin").open("wb") as out:
        while count := raw.read(4):
            out.write(count)
            for _ in range(struct.unpack("<I", count)[0]):
                entry = raw.read(8)
                payload = raw.read(struct.unpack("<II", entry)[1])
                out.write(entry + (reorder(payload) if payload else b""))


if __name__ == "__main__":
    main()
