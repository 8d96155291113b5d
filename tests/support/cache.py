"""Starting gyre-cache, and talking to it or to memcached in raw bytes."""

import socket
from contextlib import suppress
from typing import Any, Callable, Mapping, Optional

from support.commands import Word
from support.links import LINUX_IP
from support.process import Process
from support.service import LITTLE_MEMORY, Service
from support.streams import in_parallel, read_exactly, read_to_end
from support.wait import PATIENCE_S, wait_until

MIB = 1 << 20
STORED, END = b"STORED\r\n", b"END\r\n"

# A connection has room for one of the largest values, and a worker has one buffer for them.
SETTINGS = {**LITTLE_MEMORY, "tcp.send_buffer": "1500KiB", "memory.send_packets": 8192,
            "memory.application": "48MiB", "memory.replies": 256}


def start_cache(serve: Callable[..., Service], workers: int, *args: Word,
                settings: Optional[Mapping[str, object]] = None, **options: Any) -> Service:
    return serve("gyre-cache", "--workers", workers, "--memory", "16MiB", *args,
                 settings={**SETTINGS, **(settings or {})}, **options)


def store(key: bytes, value: bytes, verb: bytes = b"set", exptime: int = 0, flags: int = 0,
          more: bytes = b"") -> bytes:
    return b"%b %b %d %d %d%b\r\n%b\r\n" % (verb, key, flags, exptime, len(value), more, value)


def hit(key: bytes, value: bytes) -> bytes:
    return b"VALUE %b 0 %d\r\n%b\r\n" % (key, len(value), value)


def converse(sock: socket.socket, commands: bytes) -> bytes:
    """Pipelines the commands and a quit, and returns all the replies."""
    with sock:
        _, replies = in_parallel(
            2, lambda side: read_to_end(sock) if side else sock.sendall(commands + b"quit\r\n"))
    assert replies is not None
    return replies


def ask_memcached(commands: bytes) -> bytes:
    """Converses with a new memcached, which listens on Linux's end of the link."""
    def connect() -> Optional[socket.socket]:
        with suppress(ConnectionRefusedError):
            return socket.create_connection((LINUX_IP, 11211), PATIENCE_S)
        return None

    server = Process("memcached", "--user", "root", "--listen", LINUX_IP, "--threads", 1)
    try:
        return converse(wait_until(connect, "memcached to listen"), commands)
    finally:
        server.kill()


def assert_replies(server: Service, commands: bytes, expected: bytes) -> None:
    assert_same(converse(server.connect(), commands), expected)


def assert_same(actual: bytes, expected: bytes) -> None:
    """Compares bytes, and shows only the first difference, since they may be megabytes long."""
    if actual != expected:
        at = next((i for i, (a, b) in enumerate(zip(actual, expected)) if a != b),
                  min(len(actual), len(expected)))
        near = slice(max(at - 60, 0), at + 60)
        raise AssertionError(f"at byte {at}: got {actual[near]!r}, not {expected[near]!r}")


def stats(server: Service) -> dict[str, int]:
    """Returns the server's statistics whose values are numbers."""
    lines = converse(server.connect(), b"stats\r\n").decode().splitlines()
    assert lines.pop() == "END"
    return {name: int(value) for _, name, value in map(str.split, lines) if value.isdigit()}


def on_every_worker(cache: Service, workers: int) -> list[socket.socket]:
    """Returns a connection to each of two workers. Only one has to forward a given key."""
    found: dict[int, socket.socket] = {}
    for _ in range(64):
        sock, before = cache.connect(), stats(cache)["forwarded"]
        sock.sendall(b"get absent\r\n")
        assert read_exactly(sock, len(END)) == END
        found.setdefault(stats(cache)["forwarded"] - before, sock)
        if len(found) == workers:
            return list(found.values())
    raise AssertionError("every connection went to the same worker")
