# SPDX-License-Identifier: GPL-2.0
"""Takes a plain perf.data file apart, and writes it again in perf's other forms."""

import struct

ATTR, TRACING_DATA, ROUND, FEATURE, COMPRESSED = 64, 66, 68, 80, 81
TRACING_BIT, COMPRESSED_BIT = 1, 27

# zstd's magic, then a frame of no stated size with a window of 128 KiB.
ZSTD_FRAME = b"\x28\xb5\x2f\xfd\x00\x38"


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sized(data):
    return struct.pack("<I", len(data)) + data


def zstd_stored(data):
    return (len(data) << 3).to_bytes(3, "little") + data


def zstd_repeated(byte, count):
    return (count << 3 | 2).to_bytes(3, "little") + byte


def packed_symbols(body, version=1, magic=b"MARKSYMS"):
    """Feature 200, with the body in one stored block."""
    frame = ZSTD_FRAME + (len(body) << 3 | 1).to_bytes(3, "little") + body
    return magic + struct.pack("<II", version, len(body)) + frame


class Recording:
    """The events are pairs of an attr and its ids. The features are by bit."""

    def __init__(self, events, data, features):
        self.events, self.data, self.features = events, data, features

    @classmethod
    def parse(cls, file):
        def section(at):
            offset, size = struct.unpack_from("<QQ", file, at)
            return file[offset : offset + size]

        step, first, size, data_at, data_size, _, _, bits = struct.unpack_from("<8Q", file, 16)
        events = [
            (file[at : at + step - 16], section(at + step - 16))
            for at in range(first, first + size, step)
        ]
        present = (bit for bit in range(64) if bits >> bit & 1)
        features = {bit: section(data_at + data_size + 16 * n) for n, bit in enumerate(present)}
        return cls(events, section(40), features)

    def records(self):
        at = 0
        while at < len(self.data):
            (size,) = struct.unpack_from("<H", self.data, at + 6)
            yield self.data[at : at + size]
            at += size

    def compressed(self, step=1000):
        """One stream, cut into records without regard to those inside it."""
        blocks = [zstd_stored(self.data[at : at + step]) for at in range(0, len(self.data), step)]
        return self.with_stream([ZSTD_FRAME, *blocks])

    def with_stream(self, pieces):
        data = b"".join(record(COMPRESSED, piece) for piece in pieces)
        method = struct.pack("<5I", 0, 1, 1, 1, 1 << 20)
        return Recording(self.events, data, {**self.features, COMPRESSED_BIT: method})

    def piped(self):
        parts = [b"PERFILE2", struct.pack("<Q", 16)]
        parts += [record(ATTR, attr + ids) for attr, ids in self.events]
        for bit, body in self.features.items():
            if bit == TRACING_BIT:
                parts += [record(TRACING_DATA, struct.pack("<II", len(body), 0)), body]
            else:
                parts += [record(FEATURE, struct.pack("<Q", bit) + body)]
        return b"".join([*parts, self.data])

    def plain(self):
        ids, attrs = bytearray(), bytearray()
        for attr, own in self.events:
            attrs += attr + struct.pack("<QQ", 104 + len(ids), len(own))
            ids += own

        features = [self.features[bit] for bit in sorted(self.features)]
        data_at = 104 + len(ids) + len(attrs)
        table, at = b"", data_at + len(self.data) + 16 * len(features)
        for feature in features:
            table += struct.pack("<QQ", at, len(feature))
            at += len(feature)

        step = len(attrs) // len(self.events)
        sections = (104, step, 104 + len(ids), len(attrs), data_at, len(self.data), 0, 0)
        bits = sum(1 << bit for bit in self.features)
        head = struct.pack("<8Q", *sections) + bits.to_bytes(32, "little")
        return b"".join([b"PERFILE2", head, ids, attrs, self.data, table, *features])
