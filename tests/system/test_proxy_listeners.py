"""gyre-proxy on several ports and addresses, each with its own upstreams."""

import signal
import socket

import pytest

from support import tls, tls_sockets
from support.commands import run
from support.links import GYRE_IP, IPV6
from support.proxy import Proxy, at, letter_of
from support.reload import reload
from support.streams import assert_echoes, read_to_end
from support.wait import PATIENCE_S, wait_until


def visit(port, ip=GYRE_IP):
    with socket.create_connection((ip, port), PATIENCE_S) as sock:
        return letter_of(sock)


def is_refused(port):
    try:
        socket.create_connection((GYRE_IP, port), PATIENCE_S).close()
    except (ConnectionRefusedError, ConnectionResetError) as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def test_each_port_and_address_has_its_own_upstreams(serve, start_upstream, tmp_path):
    for letter in "abcd":
        start_upstream(letter)
    upstreams = [at("a"), at("b") + " for=443", at("x") + " for=443",
                 at("c") + f" for=[{IPV6.gyre}]:443", at("d") + f" for={IPV6.gyre}"]
    proxy = Proxy(serve, tmp_path / "proxy.conf", 2, upstreams, flags=["--port", "443,8080"],
                  settings={"net.address": f"{IPV6.gyre}/64"})
    proxy.server.expect(r"ready: gyre-proxy at \S+:80,443,8080 on ")
    for _ in range(4):
        assert [visit(port, ip) for ip in (GYRE_IP, IPV6.gyre)
                for port in (80, 443, 8080)] == list("abadcd")
    assert proxy.metric("upstream_connects_total", upstream=at("b"), **{"for": 443}) == 4

    # A port whose own upstreams fail does not fall back on the others.
    proxy.change([at("a"), at("x") + " for=443", at("b") + " for=198.18.0.7"])
    proxy.server.expect("for=198.18.0.7 is not one of our addresses")
    with pytest.raises(ConnectionResetError):
        visit(443)
    proxy.server.expect("no upstream for .*: Connection refused")

    # A stop closes every port, and waits for the streams of each.
    with socket.create_connection((GYRE_IP, 8080), PATIENCE_S) as held:
        assert letter_of(held) == "a"
        proxy.change([at("a")])
        proxy.server.signal(signal.SIGTERM)
        wait_until(lambda: all(is_refused(port) for port in (80, 443, 8080)), "the ports to close")
        assert_echoes(held, b"to the end")
        held.shutdown(socket.SHUT_WR)
        assert read_to_end(held) == b""
    proxy.server.finish()


@pytest.mark.parametrize("tls_port", [None, 443])
def test_tls_is_on_every_port_unless_it_has_its_own(serve, start_upstream, tmp_path, tls_port):
    start_upstream("a")
    start_upstream("b")
    ca = tls.Authority(tmp_path)
    secure = tls_port or 8080
    Proxy(serve, tmp_path / "proxy.conf", 1, [at("a"), at("b") + f" for={secure}"],
          flags=["--port", 8080, *ca.server().flags],
          settings={"tls.port": tls_port} if tls_port else {})
    with tls_sockets.connect(ca.client_context(), secure) as sock:
        assert letter_of(sock) == "b"
    if tls_port:
        assert visit(80) == visit(8080) == "a"
    else:
        with tls_sockets.connect(ca.client_context(), 80) as sock:
            assert letter_of(sock) == "a"


def test_a_reload_must_leave_upstreams_for_the_ports_that_are_open(serve, start_upstream, tmp_path):
    start_upstream("a")
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a") + " for=81"],
                  {"listen": "0.0.0.0:81"})
    proxy.write([at("a") + " for=82"], listen="0.0.0.0:82")
    reload(proxy.server)
    proxy.server.expect("not reloaded, .*until a restart .*: the proxy listens on 81, but")
    assert visit(81) == "a"


def test_the_address_0_0_0_0_stands_for_every_address(serve, start_upstream, tmp_path):
    start_upstream("a")
    start_upstream("b")
    Proxy(serve, tmp_path / "proxy.conf", 1,
          [at("a") + f" for={GYRE_IP}", at("b") + " for=0.0.0.0:82"],
          {"listen": "0.0.0.0:81, 0.0.0.0:82"})
    assert [visit(81), visit(82)] == ["a", "b"]


def test_ports_and_upstreams_that_do_not_match_are_refused(build, tmp_path):
    program = build.find("gyre-proxy")
    for flags, upstreams, cause in [
            ("--port 80 --port 443", "a:1 for=80", "listens on 443, but has no upstream"),
            ("--port 80 --port 443", "a:1, a:2 for=433", "for=433 would get no clients"),
            ("--port 80", "a:1, a:2 for=80", "without for= would get no clients"),
            ("--listen 198.18.0.2:81", "a:1 for=198.18.0.3", "listens on 198.18.0.2:81, but"),
            ("--port 80 --port 80", "a:1", "80 is given twice"),
            ("--port 65536", "a:1", "is not a port"), ("--port=", "a:1", "needs a value"),
            ("--port " + ",".join(map(str, range(1, 18))), "a:1", "up to 16"),
            ("", "a:1 for=web", "after for="), ("", "a:1 for=80 for=81", "for= twice")]:
        assert cause in run(program, "--check", *flags.split(), "--upstream", upstreams,
                            status=2).stderr

    printed = run(program, "--check", "--port", 81, "--port", 443, "--upstream", "a:1").stdout
    assert "\nport = 81,443\n" in printed
    (tmp_path / "printed").write_text(printed)
    assert run(program, "--check", "--config", tmp_path / "printed").stdout == printed
    assert "\nport = 82\n" in run(program, "--check", "--config", tmp_path / "printed",
                                  "--port", 82).stdout
