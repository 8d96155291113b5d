"""What a stop finishes, what it waits for, and what it gives up on."""

import fcntl
import signal
import socket
import struct
import termios

import pytest

from support import links
from support.streams import read_to_end
from support.wait import PATIENCE_S, wait_until

# With this many connections, the chance that one of two workers has none is 1 in 2^23.
MANY = 24
UPSTREAM_PORT = 9000

# Two workers run all the code that one does, so the sanitizer build needs only that case.
pytestmark = pytest.mark.parametrize("workers",
                                     [pytest.param(1, marks=pytest.mark.release_only), 2])


@pytest.fixture
def start(serve, workers):
    """The drain timeout is an hour by default, so a drain that waits wrongly fails the test."""
    def server(program, *args, settings=None, **options):
        return serve(program, "--workers", workers, *args, **options,
                     settings={"service.drain_timeout": "1h", **(settings or {})})

    return server


def get(target, *fields):
    return "\r\n".join([f"GET {target} HTTP/1.1", "Host: a", *fields, "", ""]).encode()


def deliver(server, data):
    """Sends data on a new connection, and returns it once the server has acknowledged it all."""
    sock = server.connect()
    sock.sendall(data)
    wait_until(lambda: struct.unpack("i", fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4))) == (0,),
               "an acknowledgement")
    return sock


def begin_drain(httpd):
    """Returns when each worker has closed its idle connections, so all of them are draining."""
    idle = [deliver(httpd, get("/plaintext")) for _ in range(MANY)]
    httpd.signal(signal.SIGTERM)
    for sock in idle:
        assert read_to_end(sock).endswith(b"Hello, World!")


def is_refused(server):
    try:
        server.connect()
    except ConnectionError:
        return True
    return False


def responses(sock):
    """Reads up to the FIN. Returns each body, and whether its head has Connection: close."""
    parts = [text.split(b"\r\n\r\n") for text in read_to_end(sock).split(b"HTTP/1.1 200 OK")[1:]]
    return [(body, b"Connection: close" in head) for head, body in parts]


@pytest.mark.quick
def test_requests_under_way_are_answered_while_new_connections_are_refused(start):
    httpd = start("gyre-httpd", "--demo")
    message = get("/sleep?ms=1")
    in_head = deliver(httpd, message[:10])
    in_body = deliver(httpd, get("/echo", "Content-Length: 4"))
    begin_drain(httpd)
    assert is_refused(httpd)

    in_head.sendall(message[10:] + get("/plaintext"))
    assert responses(in_head) == [(b"1", True)]
    in_body.sendall(b"body")
    assert responses(in_body) == [(b"body", True)]
    httpd.finish()


@pytest.mark.release_only
def test_pipelined_requests_that_had_come_are_answered_and_later_ones_are_not(start):
    httpd = start("gyre-httpd", "--demo",
                  settings={"tcp.send_buffer": 4096, "pool.cpu.depth": 2})
    targets = ["/work?us=1", "/sleep?ms=0", *["/plaintext"] * 48] * 40
    bodies = [b"1", b"0", *[b"Hello, World!"] * 48] * 40
    # The responses are more than Linux takes unread, so the last requests are still waiting.
    sock = deliver(httpd, b"".join(map(get, targets)))
    begin_drain(httpd)
    sock.sendall(get("/plaintext"))
    assert responses(sock) == [(body, False) for body in bodies[:-1]] + [(bodies[-1], True)]
    httpd.finish()


@pytest.mark.release_only
def test_accepted_jobs_finish_and_their_replies_come_before_the_fin(start):
    echo = start("gyre-echo", "--framed", "--work-us", 5000, settings={"pool.cpu.depth": 8})
    frames = b"".join(b"\0\0\0\1%c" % number for number in range(10))
    socks = [deliver(echo, frames) for _ in range(4)]
    echo.stop()
    assert [read_to_end(sock) for sock in socks] == [frames] * len(socks)


@pytest.mark.quick
def test_an_open_slot_may_still_use_jobs_mail_steering_and_outgoing_connections(start, workers):
    relay = start("late-relay", port=7, device=links.pcap_on_veth())
    socks = [relay.connect() for _ in range(8)]
    for sock in socks:
        assert sock.recv(1) == b"?"
    with socket.create_server((links.LINUX_IP, UPSTREAM_PORT)) as upstream:
        upstream.settimeout(PATIENCE_S)
        relay.signal(signal.SIGTERM)
        for worker in range(workers):
            relay.expect(f"worker {worker} drains")
        for _ in socks:
            with upstream.accept()[0] as asker:
                asker.sendall(b"!")
    assert [read_to_end(sock) for sock in socks] == [b"!"] * len(socks)
    relay.finish()


@pytest.mark.release_only
def test_the_exit_waits_until_sent_data_is_acknowledged(start):
    echo = start("gyre-echo")
    # This is more than the client's socket holds, and less than that and Gyre's first window.
    message = bytes(range(256)) * 640
    sock = deliver(echo, message)
    echo.signal(signal.SIGTERM)
    wait_until(lambda: is_refused(echo), "the listener to close")
    unchanged = read_to_end(sock) == message
    assert unchanged
    echo.finish()


@pytest.mark.release_only
def test_idle_connections_and_time_wait_do_not_delay_the_exit(start):
    httpd = start("gyre-httpd", "--demo")
    silent = httpd.connect()
    for _ in range(MANY):
        with deliver(httpd, get("/plaintext", "Connection: close")) as sock:
            read_to_end(sock)
    httpd.stop()
    assert read_to_end(silent) == b""
    assert "cut the drain" not in httpd.log


@pytest.mark.release_only
def test_the_drain_timeout_resets_the_rest(start):
    httpd = start("gyre-httpd", "--demo", settings={"service.drain_timeout": "50ms"})
    socks = [deliver(httpd, b"GET /") for _ in range(8)]
    httpd.stop()
    httpd.expect("^gyre: service.drain_timeout cut the drain short, and 8 connections were reset$")
    for sock in socks:
        pytest.raises(ConnectionResetError, sock.recv, 1)


def test_a_second_signal_resets_the_rest(start):
    httpd = start("gyre-httpd", "--demo", settings={"httpd.request_timeout": "1h"})
    socks = [deliver(httpd, b"GET /") for _ in range(8)]
    begin_drain(httpd)
    httpd.stop(signal.SIGINT)
    httpd.expect("^gyre: a signal cut the drain short, and 8 connections were reset$")
    for sock in socks:
        pytest.raises(ConnectionResetError, sock.recv, 1)


@pytest.mark.release_only
def test_a_stuck_job_ends_the_program_with_1(start):
    httpd = start("gyre-httpd", "--demo", settings={"service.drain_timeout": "50ms"})
    stuck = deliver(httpd, get("/sleep?ms=60000"))
    # Jobs start oldest first, so the answer to a later one shows that it is running.
    assert responses(deliver(httpd, get("/sleep?ms=1", "Connection: close"))) == [(b"1", True)]
    httpd.signal(signal.SIGTERM)
    pytest.raises(ConnectionResetError, stuck.recv, 1)
    # finish() would mistake the words "not returned" in the message for a leak report.
    httpd.finished = True
    assert httpd.wait() == 1
    assert httpd.lines[-1].startswith("gyre: a job or a callback has not returned")
