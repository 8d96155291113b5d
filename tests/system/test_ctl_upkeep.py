"""gyre-ctl drain and reload."""

import json
import signal
import socket

import pytest

from support.commands import curl
from support.ctl import Ctl, socket_address
from support.links import GYRE_IP
from support.metrics import LISTEN, fetch
from support.process import Process
from support.streams import read_to_end
from support.tls import Authority
from support.wait import wait_until

GET = b"GET /plaintext HTTP/1.1\r\nHost: a\r\n\r\n"
DRAINED = (503, "drained by gyre-ctl\n")


@pytest.fixture
def ctl(build):
    return Ctl(build)


@pytest.fixture
def httpd(serve):
    server = serve("gyre-httpd", "--demo", settings={**LISTEN, "service.drain_timeout": "1h"})
    server.allow("^gyre: gyre-ctl (began a|undid its) drain")
    return server


def keep_alive(server):
    sock = server.connect()
    sock.sendall(GET)
    assert b"Connection: close" not in sock.recv(1000)
    return sock


def test_a_drained_server_serves_on_and_sends_its_clients_away_until_that_is_undone(httpd, ctl):
    old = keep_alive(httpd)
    assert ctl.run("drain").stdout == "drained, with 1 connection open\n"
    httpd.expect("^gyre: gyre-ctl began a drain, so /readyz fails$")
    assert (fetch("/readyz"), fetch("/healthz")) == (DRAINED, (200, "ok\n"))
    for sock in (old, httpd.connect()):
        sock.sendall(GET)
        response = read_to_end(sock)
        assert b"Connection: close" in response and response.endswith(b"Hello, World!")

    assert ctl.json("drain", "--undo")["drained"] is False
    assert fetch("/readyz") == (200, "ok\n")
    keep_alive(httpd)


def test_a_drained_server_sends_its_tls_clients_away_too(serve, ctl, tmp_path):
    def connections_for_two_requests():
        url = f"https://{GYRE_IP}/plaintext"
        return curl("--cacert", ca.cert, "--write-out", "%{num_connects}", url, url)

    ca = Authority(tmp_path)
    httpd = serve("gyre-httpd", "--demo", *ca.server(GYRE_IP).flags, settings={"tls.port": 443})
    httpd.allow("began a drain")
    assert connections_for_two_requests() == "Hello, World!1Hello, World!0"
    ctl.run("drain")
    assert connections_for_two_requests() == "Hello, World!1Hello, World!1"


def test_the_wait_ends_with_the_last_client_or_fails_at_its_limit(httpd, ctl):
    sock = keep_alive(httpd)
    done = ctl.run("drain", "--wait", "200ms", "--idle", 0, status=1)
    assert "connections are still open" in done.stderr
    assert fetch("/readyz") == DRAINED

    ctl.run("drain", "--undo")
    waiter = Process(ctl.path, "drain", "--wait", "1h", "--idle", "100ms", "--json")
    wait_until(lambda: fetch("/readyz") == DRAINED, "the drain")
    assert not waiter.has_ended
    sock.close()
    assert waiter.wait() == 0
    assert json.loads(waiter.output) == {"drained": True, "connections": 0, "accepted": 1}

    ctl.run("drain", "--undo")
    waiter = Process(ctl.path, "drain", "--wait", "1h", "--idle", "1h")
    wait_until(lambda: fetch("/readyz") == DRAINED, "the drain")
    ctl.run("drain", "--undo")
    assert waiter.wait() == 1 and "has been undone" in waiter.log


def test_a_stopping_server_neither_reloads_nor_comes_back(serve, ctl, tmp_path):
    (config := tmp_path / "httpd.conf").touch()
    httpd = serve("gyre-httpd", "--demo", "--config", config,
                  settings={**LISTEN, "service.drain_timeout": "1h"})
    # Once the first request is answered, the second has begun, and it holds the stop up.
    sock = httpd.connect()
    sock.sendall(GET + b"GET /")
    sock.recv(1000)
    httpd.signal(signal.SIGTERM)
    wait_until(lambda: fetch("/readyz") == (503, "draining\n"), "the stop")
    assert "it is stopping" in ctl.error("reload")
    assert "it is stopping" in ctl.error("drain", "--undo")
    sock.close()
    httpd.finish()


def test_reload_reports_success_the_keys_that_need_a_restart_or_the_error(serve, ctl, tmp_path):
    (config := tmp_path / "echo.conf").touch()
    echo = serve("gyre-echo", "--config", config)
    echo.allow("reloaded|needs a restart")
    assert ctl.run("reload").stdout == "reloaded\n"

    config.write_text("[log]\nlevel = warning\n[tcp]\nbacklog = 77\n")
    assert ctl.run("reload").stdout == "reloaded\ntcp.backlog has changed, and needs a restart\n"
    assert ctl.run("log-level").stdout == "warning\n"
    assert ctl.json("reload") == {"needs_restart": ["tcp.backlog"]}

    config.write_text("[log]\nlevel = error\n[tcp]\nbacklg = 77\n")
    error = ctl.error("reload")
    assert "not reloaded, and nothing has changed" in error and "echo.conf:4" in error
    assert ctl.run("log-level").stdout == "warning\n"

    config.write_text("")
    together = [Process(ctl.path, "reload") for _ in range(4)]
    assert [(each.wait(), each.output) for each in together] == [(0, "reloaded\n")] * 4


def test_a_reload_goes_ahead_when_its_client_has_left(serve, ctl, tmp_path):
    (config := tmp_path / "echo.conf").touch()
    echo = serve("gyre-echo", "--config", config, "--name", "renamed")
    echo.allow("reloaded")
    with socket.socket(socket.AF_UNIX) as sock:
        sock.connect(socket_address("renamed"))
        sock.sendall(b'{"protocol": 1, "command": "reload"}\n')
        assert sock.recv(1)
    echo.expect("^gyre: reloaded$")
    assert ctl.run("reload", "--pid", echo.pid).stdout == "reloaded\n"


@pytest.mark.release_only
def test_a_server_without_a_file_has_nothing_to_reload(echo, ctl):
    assert "started without --config" in ctl.error("reload")


@pytest.mark.release_only
@pytest.mark.parametrize("flags", ["--undo --wait 1min", "--idle 1s", "--wait 1s", "now"])
def test_flags_that_make_no_sense_are_refused(ctl, flags):
    ctl.error("drain", *flags.split(), status=2)
