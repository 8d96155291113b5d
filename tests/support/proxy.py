"""gyre-proxy with its own configuration file, and upstreams on Linux that identify themselves."""

import socket
import socketserver
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence

import pytest

from support import links, metrics
from support.reload import reload
from support.service import LITTLE_MEMORY, Service
from support.streams import read_exactly
from support.wait import PATIENCE_S, POLL_S, wait_until

# The default is so short that a busy machine can pass it.
CONNECT_TIMEOUT = "20s"


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        assert isinstance(self.server, Upstream)
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            self.request.sendall(self.server.letter.encode())
            while data := self.request.recv(1 << 16):
                self.request.sendall(data)


class Upstream(socketserver.ThreadingTCPServer):
    """Sends its letter and then echoes, on every address. The letter's code is its port."""
    address_family = socket.AF_INET6
    allow_reuse_address = True
    request_queue_size = 1024
    daemon_threads = True

    def __init__(self, letter: str) -> None:
        super().__init__(("", ord(letter)), _Handler)
        self.letter = letter
        threading.Thread(target=self.serve_forever, args=[5 * POLL_S], daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


def at(letter: str, host: str = links.LINUX_IP) -> str:
    return links.endpoint(host, ord(letter))


def letter_of(sock: socket.socket) -> str:
    return read_exactly(sock, 1).decode()


class Proxy:
    """Unless the keys say otherwise, health checks are off and connecting is patient."""

    def __init__(self, serve: Callable[..., Service], file: Path, workers: int,
                 upstreams: Sequence[str], keys: Optional[Mapping[str, object]] = None,
                 flags: Sequence[object] = (), **options: Any) -> None:
        self.file, self.workers = file, workers
        self.write(upstreams, **(keys or {}))
        self.server = serve("gyre-proxy", "--config", file, "--workers", workers, *flags, port=80,
                            settings={**LITTLE_MEMORY, **metrics.LISTEN, "log.rate": 0,
                                      **options.pop("settings", {})}, **options)

    def write(self, upstreams: Sequence[str], **keys: object) -> None:
        keys = {"health_interval": 0, "connect_timeout": CONNECT_TIMEOUT, **keys}
        lines = ["[proxy]", *(f"upstream = {each}" for each in upstreams),
                 *(f"{key} = {value}" for key, value in keys.items())]
        self.file.write_text("\n".join(lines) + "\n")

    def change(self, upstreams: Sequence[str], **keys: object) -> None:
        self.write(upstreams, **keys)
        assert "gyre: reloaded" in reload(self.server)

    def visit(self, source: str = "") -> str:
        """Connects as a new client, and returns the letter of the upstream that it reaches."""
        with socket.create_connection((self.server.address, self.server.port), PATIENCE_S,
                                      (source, 0) if source else None) as sock:
            return letter_of(sock)

    def tally(self, clients: int) -> "Counter[str]":
        return Counter(self.visit() for _ in range(clients))

    def metric(self, name: str, **labels: object) -> float:
        return metrics.scrape().total(f"gyre_proxy_{name}", **labels)

    def wait_for_upstreams(self, up: int, down: int = 0) -> None:
        """Waits until every worker counts this many upstreams as up and as down."""
        wait_until(lambda: metrics.scrape().by("gyre_proxy_upstreams", "state") ==
                   {state: count * self.workers for state, count in [("up", up), ("down", down)]
                    if count}, f"{up} upstreams up and {down} down")


@pytest.fixture
def start_upstream() -> Iterator[Callable[[str], Upstream]]:
    with ExitStack() as stack:
        def start(letter: str) -> Upstream:
            upstream = Upstream(letter)
            stack.callback(upstream.stop)
            return upstream

        yield start


@pytest.fixture(params=[1, 2], ids=["1-worker", "2-workers"])
def start_proxy(request: pytest.FixtureRequest, serve: Callable[..., Service],
                tmp_path: Path) -> Callable[..., Proxy]:
    return lambda *args, **options: Proxy(serve, tmp_path / "proxy.conf", request.param, *args,
                                          **options)
