"""gyre-proxy's connection log."""

import re
import signal
import socket
import struct
from contextlib import ExitStack

import pytest

from support import tls, tls_sockets
from support.links import GYRE_IP, LINUX_IP
from support.proxy import Proxy, at, letter_of
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, read_to_end
from support.wait import PATIENCE_S, wait_until

LINE = re.compile(r'(\S+) \[\d\d/\w{3}/\d{4}(?::\d\d){3} \+0000\] (.*) \d+\.\d{3} ("[^"]*")')
SETTINGS = {"memory.application": "16MiB"}


def await_line(log, sock_port):
    """Returns the line of the client that had this port, without its address and times."""
    def found():
        lines = [LINE.fullmatch(line) for line in log.read_text().split("\n")[:-1]]
        return [f"{line[2]} {line[3]}" for line in lines if line[1] == f"{LINUX_IP}:{sock_port}"]

    wait_until(lambda: log.exists() and found(), "the line")
    return found()[-1]


def reset(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


def test_each_client_gets_a_line_that_says_how_it_ended(serve, tmp_path):
    def open_stream():
        client, upstream = proxy.server.connect(), listener.accept()[0]
        upstream.sendall(b"hi")
        assert client.recv(2) == b"hi"
        return client, upstream, client.getsockname()[1]

    log, ends = tmp_path / "connections.log", f"{GYRE_IP}:80 {at('a')}"
    proxy = Proxy(serve, tmp_path / "proxy.conf", 2, [at("x"), at("a") + " backup"],
                  {"connection_log": log}, settings={**SETTINGS, "service.drain_timeout": "10ms"})
    with socket.create_server(("", ord("a"))) as listener:
        listener.settimeout(PATIENCE_S)
        client, upstream, port = open_stream()
        client.sendall(b"hello")
        client.close()
        assert read_to_end(upstream) == b"hello"
        upstream.close()
        assert await_line(log, port) == f'{ends} ok 2 5 2 "-"'

        for side, outcome in enumerate(["client_failed", "upstream_failed"]):
            *socks, port = open_stream()
            reset(socks[side])
            assert await_line(log, port) == f'{ends} {outcome} 2 0 2 "-"'
            socks[1 - side].close()
        client, upstream, last_port = open_stream()

    old = log.rename(tmp_path / "old.log")
    proxy.server.signal(signal.SIGUSR1)
    proxy.server.expect("reopening the logs")
    wait_until(lambda: log.exists() and str(old) not in proxy.server.open_files(), "the new file")
    with socket.socket() as refused:
        refused.bind(("", 4000))
        refused.settimeout(PATIENCE_S)
        with pytest.raises(ConnectionResetError):
            refused.connect((GYRE_IP, 80))
            refused.recv(1)
    proxy.server.expect("no upstream")
    assert await_line(log, 4000) == f'{GYRE_IP}:80 - no_upstream 2 0 0 "-"'

    proxy.server.allow("drain|reset")
    with client, upstream:
        proxy.server.signal(signal.SIGTERM)
        proxy.server.finish()
    assert await_line(log, last_port) == f'{ends} stopped 2 0 2 "-"'
    assert len(old.read_text().splitlines()) == 3


def test_the_name_in_a_clients_certificate_stays_in_its_field(serve, start_upstream, tmp_path):
    start_upstream("a")
    ca, log = tls.Authority(tmp_path), tmp_path / "connections.log"
    Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")], {"connection_log": log},
          flags=ca.server().flags, settings={**SETTINGS, "tls.client_ca": ca.cert})
    with tls_sockets.connect(ca.client_context(ca.client('a"\nb')), 80) as sock:
        port = sock.getsockname()[1]
        assert letter_of(sock) == "a"
        assert_echoes(sock, b"x")
    assert await_line(log, port).endswith(r' 1 1 2 "CN=a\x5C\x22\x5C0Ab"')


def test_an_idle_client_is_logged_as_timed_out(serve, start_upstream, tmp_path):
    start_upstream("a")
    log = tmp_path / "connections.log"
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")],
                  {"connection_log": log, "idle_timeout": "100ms"}, settings=SETTINGS)
    idle = proxy.server.connect()
    read_to_end(idle)
    assert await_line(log, idle.getsockname()[1]).split()[2] == "timed_out"


@pytest.mark.parametrize("stalled", ["client", "upstream"])
def test_a_stalled_side_that_is_reset_for_its_memory_is_logged_as_shed(serve, tmp_path, stalled):
    log = tmp_path / "connections.log"
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")], {"connection_log": log},
                  settings={**SETTINGS, "memory.budget": "140k", "tcp.send_buffer": "14k",
                            "tcp.max_connections": 256, "service.drain_timeout": "10ms"})
    proxy.server.allow("memory.budget|drain|reset")
    with socket.create_server(("", ord("a"))) as listener, ExitStack() as stack:
        listener.settimeout(PATIENCE_S)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        senders = []
        for _ in range(120):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect((GYRE_IP, 80))
            upstream = stack.enter_context(listener.accept()[0])
            senders.append(upstream if stalled == "client" else client)
        for sender in senders:
            sender.send(bytes(100_000), socket.MSG_DONTWAIT)
        wait_until(log.read_text, "a line")
        assert f" {at('a')} shed 1 " in log.read_text().splitlines()[0]


def test_a_log_that_cannot_be_opened_fails_the_start(launch, tmp_path):
    proxy = launch("gyre-proxy", "--upstream", at("a"), "--connection-log", tmp_path / "gone/log",
                   settings={**LITTLE_MEMORY, **SETTINGS}, device="net_null0")
    proxy.finish(1)
    assert "can't write the connection log" in proxy.log
