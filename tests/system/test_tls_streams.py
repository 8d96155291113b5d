"""TLS connections to gyre-echo, from Python's ssl and openssl s_client."""

import os
import random
import socket
import ssl
import struct
import subprocess
from contextlib import suppress

import pytest

from support import metrics
from support.commands import tied
from support.ctl import Ctl
from support.streams import assert_echoes, in_parallel, read_exactly, read_to_end
from support.tls import NAME, Authority
from support.wait import PATIENCE_S, wait_until

VERSIONS = pytest.mark.parametrize(
    "version", [ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2], ids=["1.3", "1.2"])


class TlsEcho:
    def __init__(self, serve, directory, *flags, settings=None, **options):
        self.authority = Authority(directory)
        self.server = serve("gyre-echo", *self.authority.server().flags, *flags, **options,
                            settings={**metrics.LISTEN, **(settings or {})})
        self.context = self.authority.client_context()

    def connect(self, context=None, **options):
        return (context or self.context).wrap_socket(
            self.server.connect(), server_hostname=NAME, suppress_ragged_eofs=False, **options)

    def hello(self):
        output = ssl.MemoryBIO()
        with suppress(ssl.SSLWantReadError):
            self.context.wrap_bio(ssl.MemoryBIO(), output, server_hostname=NAME).do_handshake()
        return output.read()

    def crowd(self, count, data):
        """Connections that each send these bytes. The server may reset some."""
        socks = []
        for _ in range(count):
            with suppress(ConnectionError):
                socks.append(self.server.connect())
                socks[-1].sendall(data)
        return socks


@pytest.fixture
def start(serve, tmp_path):
    return lambda *flags, **options: TlsEcho(serve, tmp_path, *flags, **options)


def counted(name):
    return metrics.scrape().total(f"gyre_worker_tls_{name}_total")


def beneath(sock):
    """The TCP connection under a TLS socket."""
    raw = socket.socket(fileno=os.dup(sock.fileno()))
    raw.settimeout(PATIENCE_S)
    return raw


@pytest.mark.quick
@VERSIONS
def test_bytes_come_back_and_close_notify_is_answered(start, version):
    echo = start()
    with echo.connect(echo.authority.client_context(version=version)) as sock:
        for size in (1, 1000, 16384, 16385, *[100_000] * 20):
            assert_echoes(sock, random.Random(size).randbytes(size))
        assert read_to_end(sock.unwrap()) == b""


def test_clients_of_two_workers_shake_hands_and_resume(start):
    echo = start("--workers", 2, settings={"tls.handshakes": 2})

    def client(_):
        session = None
        for _ in range(5):
            with echo.connect(session=session) as sock:
                assert_echoes(sock, bytes(5000))
                session = sock.session

    in_parallel(12, client)
    assert (counted("handshakes"), counted("resumptions")) == (60, 48)


def test_one_cpu_is_enough(start):
    echo = start("--cpus", min(os.sched_getaffinity(0)), settings={"device.idle": "poll"})
    with echo.connect() as sock:
        assert_echoes(sock, b"hello")


def test_handshakes_run_on_service_cores_that_give_way(start):
    server = start(settings={"tls.threads": 3}).server
    cores = server.threads("gyre-tls")
    assert len(cores) == 3
    for tid in cores:
        assert os.sched_getaffinity(tid) <= os.sched_getaffinity(server.pid)
        assert os.getpriority(os.PRIO_PROCESS, tid) > os.getpriority(os.PRIO_PROCESS, server.pid)


def test_the_users_lcores_may_include_those_for_tls(start):
    echo = start("--workers", 1, "--eal", f"--lcores=(0-3)@{min(os.sched_getaffinity(0))}",
                 settings={"tls.threads": 1, "pool.cpu.threads": 1})
    with echo.connect() as sock:
        assert_echoes(sock, b"hello")


def test_openssl_updates_keys_both_ways(start):
    echo = start()
    command = tied("openssl", "s_client", "-brief", "-verify_return_error", "-CAfile",
                   echo.authority.cert, "-connect", f"{echo.server.address}:{echo.server.port}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, bufsize=0) as client:
        # K asks us to update our key too, and k does not.
        for letter in (b"K", b"k", b"K"):
            client.stdin.write(letter + b"\n")
            assert b"KEYUPDATE\n" in iter(client.stderr.readline, b"")
            client.stdin.write(b"after " + letter + b"\n")
            assert client.stdout.readline() == b"after " + letter + b"\n"
        client.stdin.close()
        assert client.wait(PATIENCE_S) == 0
    assert counted("key_updates") == 2


@VERSIONS
def test_a_cut_stream_is_not_answered_with_close_notify(start, version):
    echo = start()
    with echo.connect(echo.authority.client_context(version=version)) as sock, beneath(sock) as raw:
        assert_echoes(sock, b"hello")
        raw.shutdown(socket.SHUT_WR)
        assert read_to_end(raw) == b""


def test_a_forged_record_gets_an_alert(start):
    echo = start()
    with echo.connect() as sock, beneath(sock) as raw:
        assert_echoes(sock, b"hello")
        raw.sendall(b"\x17\x03\x03" + struct.pack(">H", 100) + bytes(100))
        with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
            sock.recv(1)
    echo.server.expect("refused a record: bad_record_mac")


def test_failures_are_counted_by_cause_and_do_not_fill_the_log(start):
    echo = start()
    for sock in echo.crowd(100, b"GET / HTTP/1.1\r\n\r\n"):
        read_to_end(sock)
    failures = metrics.scrape().by("gyre_worker_tls_handshake_failures_total", "reason")
    assert failures == {"plain_http": 100}
    echo.server.expect("TLS from .*plain_http")
    echo.server.stop()
    assert echo.server.log.count("plain_http") < 50


def test_a_bad_hello_gets_an_alert_unless_it_is_not_tls(start):
    echo = start()
    echo.server.allow("TLS from ")
    fatal = bytes.fromhex("15 0303 0002 02")
    unexpected_message, record_overflow = fatal + bytes([10]), fatal + bytes([22])
    for sent, answer in (("16 0301 0001 01  17 0303 0000", unexpected_message),
                         ("16 0301 ffff", record_overflow),
                         ("16 0301 0004 01 010000", record_overflow),
                         (b"SSH-2.0".hex(), b"")):
        assert read_to_end(echo.crowd(1, bytes.fromhex(sent))[0]) == answer


@VERSIONS
def test_a_bad_header_later_in_the_handshake_gets_an_alert(start, version):
    echo = start()
    sock, incoming, outgoing = echo.server.connect(), ssl.MemoryBIO(), ssl.MemoryBIO()
    client = echo.authority.client_context(version=version).wrap_bio(
        incoming, outgoing, server_hostname=NAME)
    with suppress(ssl.SSLWantReadError):
        client.do_handshake()
    sock.sendall(outgoing.read() + bytes.fromhex("17 0303 ffff"))
    incoming.write(read_to_end(sock))
    with pytest.raises(ssl.SSLError, match="ALERT_RECORD_OVERFLOW"):
        client.do_handshake()
        client.read()
    echo.server.expect("TLS from .*too_large")


def test_a_crowd_of_half_hellos_keeps_nobody_out(start):
    echo = start(settings={"tls.handshakes": 1, "tls.handshake_timeout": "5m"})
    hello = echo.hello()
    crowd = echo.crowd(300, hello[:-1])
    with echo.connect() as sock:
        assert_echoes(sock, b"hello")
    assert counted("handshakes_evicted") == counted("handshakes_shed") == 0
    crowd[0].sendall(hello[-1:])
    assert read_exactly(crowd[0], 1) == b"\x16"


def test_a_flood_is_shed_and_open_connections_go_on(start):
    echo = start(settings={"tls.handshakes": 4})
    echo.server.allow("TLS from .*(gave way|refused)")
    with echo.connect() as sock:
        hello = echo.hello()
        crowd = []
        wait_until(lambda: crowd.extend(echo.crowd(100, hello)) or counted("handshakes_shed"),
                   "shedding")
        assert_echoes(sock, bytes(50_000))
        wait_until(lambda: counted("handshakes_evicted"), "a stalled handshake to give way")
        for member in crowd:
            member.close()

        def newcomer_gets_in():
            with suppress(OSError), echo.connect():
                return True

        wait_until(newcomer_gets_in, "the flood to pass")
        assert_echoes(sock, bytes(50_000))


def test_a_stop_sends_close_notify_and_leaks_no_handshake(start):
    echo = start(settings={"tls.handshakes": 4})
    echo.server.allow("TLS from .*gave way")
    hello = echo.hello()
    with echo.connect() as sock:
        assert_echoes(sock, b"hello")
        echo.crowd(5, hello[:50])
        read_exactly(echo.crowd(20, hello)[0], 1)
        echo.server.stop()
        assert sock.recv(1) == b""


def test_gyre_ctl_lists_and_traces_a_tls_connection(start, build):
    echo, ctl = start(), Ctl(build)
    with echo.connect() as sock:
        with ctl.started("trace", "--count", 1) as trace:
            with echo.connect() as traced:
                assert_echoes(traced, b"hello")
                assert trace.wait() == 0
        assert str(sock.getsockname()[1]) in ctl.run("conns").stdout
