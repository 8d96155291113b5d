"""Once a server is ready, its workers leave the heap alone.

A preloaded library counts each thread's calls to the malloc and rte_malloc families. The counts of
the workers must not move between the ready line and the end of a load. Jobs may use the heap.
"""

import socket
import ssl
import struct
from collections import namedtuple
from functools import partial

import pytest

from support import gateway, site
from support.commands import curl
from support.crowd import ask, websocket_echo
from support.http_client import Client
from support.proxy import CONNECT_TIMEOUT, at, letter_of
from support.reload import reload
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, in_parallel, read_exactly
from support.tls import NAME, Authority
from support.wait import PATIENCE_S
from support.wrk import wrk

pytestmark = pytest.mark.release_only

Calls = namedtuple("Calls", "libc dpdk")
NO_CALLS = Calls(0, 0)


class Watched:
    """A server whose heap calls are counted by tests/peers/count_heap.c."""

    def __init__(self, serve, build, directory, *command, **options):
        self._file = directory / "heap-counts"
        self.server = serve(*command, **options, env={
            "LD_PRELOAD": build.find("libcount-heap.so"), "HEAP_COUNTS_FILE": self._file})
        self._at_ready = self._read()
        assert all(self._at_ready[self.server.pid]), "start-up uses both heaps"

    def _read(self):
        rows = struct.iter_unpack("QQQ", self._file.read_bytes())
        return {tid: Calls(libc, dpdk) for tid, libc, dpdk in rows}

    def calls_since_ready(self, kind="worker"):
        now = self._read()
        threads = self.server.threads(f"gyre-{kind}-")
        return {name: Calls(*(after - before for after, before in
                              zip(now.get(tid, NO_CALLS), self._at_ready.get(tid, NO_CALLS))))
                for tid, name in threads.items()}


@pytest.fixture
def watch(serve, build, tmp_path):
    return partial(Watched, serve, build, tmp_path)


def test_every_kind_of_call_is_counted_on_its_own_thread(watch):
    watched = watch("heap-user", port=7)
    assert_echoes(watched.server.connect(), b"x")
    assert watched.calls_since_ready() == {"gyre-worker-0": Calls(libc=13, dpdk=14)}
    assert watched.calls_since_ready("cpu") == {"gyre-cpu-0": Calls(libc=13, dpdk=14)}


def test_http_with_churn_and_jobs_uses_no_heap(watch, tmp_path):
    watched = watch("gyre-httpd", "--demo")
    url = watched.server.url
    loads = [(path, close) for path in ("/plaintext", "/work?us=20", "/sleep?ms=1")
             for close in (False, True)]
    body = tmp_path / "body"
    body.write_text("0123456789" * 400_000)

    assert all(in_parallel(len(loads), lambda n: wrk(url(loads[n][0]), 16, 3, loads[n][1])))
    assert curl("--data-binary", f"@{body}", url("/echo")) == body.read_text()
    ask(watched.server.connect(), websocket_echo("/ws", bytes(200_000)))
    assert "Not Found" in curl(url("/missing"))
    assert set(watched.calls_since_ready().values()) == {NO_CALLS}


def test_files_with_gzip_and_a_log_use_no_heap(watch, tmp_path):
    root = site.write_site(tmp_path / "site")
    watched = watch("gyre-httpd", "--root", root, "--access-log", tmp_path / "log",
                    settings=site.SETTINGS)
    client = Client(watched.server)
    for target in ("/", "/docs", "/none", "/app.js", "/film.mp4"):
        for field in ("Accept-Encoding: gzip", "Range: bytes=1-2,4-", 'User-Agent: "'):
            assert site.get(client, target, field).status < 500
    site.write_old_file(root / "large.js", site.prose(2 * site.MIB))
    assert reload(watched.server)
    assert site.get(client, "/large.js", "Accept-Encoding: gzip").status == 200
    assert set(watched.calls_since_ready().values()) == {NO_CALLS}


def test_echo_with_churn_and_datagrams_uses_no_heap(watch):
    watched = watch("gyre-echo")
    echo = watched.server
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.settimeout(PATIENCE_S)
        datagrams.connect((echo.address, echo.port))
        for size in range(1, 1000):
            assert_echoes(datagrams, bytes(size))
            with echo.connect() as sock:
                assert_echoes(sock, bytes(size * 20))
    assert set(watched.calls_since_ready().values()) == {NO_CALLS}


def test_tls_with_churn_failures_and_a_reload_uses_no_heap(watch, tmp_path):
    """The pool that does the handshakes does."""
    authority = Authority(tmp_path)
    watched = watch("gyre-echo", *authority.server().flags)
    echo = watched.server
    echo.allow("TLS from")
    for version in (ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2):
        context = authority.client_context(version=version)
        for size in range(1, 60_000, 2000):
            context.set_ciphers("ECDHE+CHACHA20" if size % 4000 == 1 else "ECDHE+AESGCM")
            with context.wrap_socket(echo.connect(), server_hostname=NAME) as sock:
                assert_echoes(sock, bytes(size))
                sock.unwrap()
        with pytest.raises(ssl.SSLCertVerificationError):
            context.wrap_socket(echo.connect(), server_hostname="other.test")
        reload(echo)
    assert set(watched.calls_since_ready().values()) == {NO_CALLS}
    assert any(calls.libc for calls in watched.calls_since_ready("tls").values())


@pytest.mark.quick
def test_two_workers_with_mail_and_strays_use_no_heap(watch):
    watched = watch("pool-server", "--workers", 2, port=7, settings={
        "pool.database.threads": 1, "pool.extra.class": "cpu"})
    for _ in range(300):
        with watched.server.connect() as sock:
            sock.sendall(b"mx" * 5)
            assert read_exactly(sock, 5 * (512 + 16)).count(b"m") == 5
    assert watched.calls_since_ready() == dict.fromkeys(
        ["gyre-worker-0", "gyre-worker-1"], NO_CALLS)


def test_the_proxy_with_retries_checks_and_reloads_uses_no_heap(watch, start_upstream):
    start_upstream("a")
    watched = watch("gyre-proxy", "--upstream", f"{at('a')},{at('x')}", "--health-interval", "10ms",
                    "--balance", "source-hash", "--connect-timeout", CONNECT_TIMEOUT,
                    "--health-path", "/", "--connection-log", "/dev/null", port=80,
                    settings={**LITTLE_MEMORY, "memory.application": "16MiB"})
    for _ in range(10):
        with watched.server.connect() as sock:
            assert letter_of(sock) == "a"
            assert_echoes(sock, bytes(20_000))
        reload(watched.server)
    watched.server.expect("is down")
    assert set(watched.calls_since_ready().values()) == {NO_CALLS}


def test_the_gateways_workers_use_no_heap(watch, tmp_path):
    """Its jobs do, in OpenSSL and SQLite."""
    watched = watch("gyre-gateway", *gateway.FLAGS, "--workers", 2, port=80,
                    settings=LITTLE_MEMORY, wrapper=("env", "-C", tmp_path))
    url = watched.server.url
    watched.server.allow("upstream")
    body = tmp_path / "body"
    body.write_text("0123456789" * 100_000)
    ask_as = partial(curl, "-H", gateway.token(1))

    with gateway.upstream():
        assert ask_as("-H", "Connection: close", url("/[1-20]")) == "198.18.0.1" * 20
        assert ask_as("--data-binary", f"@{body}", url()) == body.read_text()
        assert curl("-w", "%{http_code}", url()).endswith("401")
    calls = watched.calls_since_ready()
    assert calls["gyre-worker-0"] == calls["gyre-worker-1"] == NO_CALLS
