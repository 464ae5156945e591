# SPDX-License-Identifier: GPL-2.0
"""Asks Perfetto's trace processor about a trace, through its RPC messages."""

import os
import pathlib
import struct

from tap import run

APPEND, FINALIZE, QUERY = 1, 2, 3


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def read_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def fields(data, wanted):
    """Each value of that field. The replies have only varints and strings."""
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        if tag >> 3 == wanted:
            yield value


def signed_varints(data):
    at = 0
    while at < len(data):
        number, at = read_varint(data, at)
        yield number - (number >> 63 << 64)


def cells_of(batch):
    def joined(number):
        return b"".join(fields(batch, number))

    by_type = {
        2: signed_varints(joined(2)),
        3: (real for (real,) in struct.iter_unpack("<d", joined(3))),
        4: iter(joined(5).decode().split("\0")),
    }
    return [None if kind == 1 else next(by_type[kind]) for kind in joined(1)]


def query(trace, *statements):
    """Returns each statement's rows."""
    requests = [field(2, APPEND) + field(101, trace), field(2, FINALIZE)]
    requests += [field(2, QUERY) + field(103, field(1, sql.encode())) for sql in statements]
    replies = run(
        "node",
        "--no-wasm-tier-up",  # optimizing takes longer than these queries
        pathlib.Path(__file__).with_name("engine.js"),
        f"{os.environ['CACHE']}/perfetto",
        input=b"".join(field(1, request) for request in requests),
        errors="replace",
    ).stdout

    tables, cells = [], []
    for reply in fields(replies, 1):
        for result in (*fields(reply, 201), *fields(reply, 203)):
            assert not any(fields(result, 2)), list(fields(result, 2))
        for result in fields(reply, 203):
            cells += [cell for batch in fields(result, 3) for cell in cells_of(batch)]
            if any(any(fields(batch, 6)) for batch in fields(result, 3)):
                width = len(list(fields(result, 1)))
                tables.append(list(zip(*[iter(cells)] * width)))
                cells = []
    assert len(tables) == len(statements), replies
    return tables
