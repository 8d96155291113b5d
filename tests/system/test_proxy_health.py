"""gyre-proxy's HTTP checks, the health that its workers share, /readyz, and upstreams' metrics."""

import socket
from collections import Counter

import pytest

from support import metrics, nginx, tls
from support.commands import curl, run
from support.links import LINUX_IP
from support.proxy import Proxy, at
from support.streams import assert_echoes, read_to_end
from support.wait import PATIENCE_S, wait_until

# While a file has the server's letter as its name, the server answers everything with 503.
SERVER = """server {{
    listen {port} {options}; ssl_certificate {own.cert}; ssl_certificate_key {own.key};
    if (-f {folder}/{letter}) {{ return 503 sick; }}
    location = /ping {{ if ($http_host = web.test) {{ return 204; }} return 421; }}
    location / {{ return 200 "{letter}$proxy_protocol_addr"; }}
}}"""
CHECKS = {"health_interval": "30ms", "health_timeout": "20s", "health_path": "/ping?deep=1"}


def await_unready():
    wait_until(lambda: "every upstream is down" in metrics.fetch("/readyz")[1], "/readyz to fail")
    assert metrics.fetch("/readyz")[0] == 503


def await_ready():
    wait_until(lambda: metrics.fetch("/readyz")[0] == 200, "/readyz to pass")


@pytest.mark.parametrize("options", ["", "ssl proxy_protocol"], ids=["plain", "tls-and-header"])
def test_an_nginx_that_answers_503_gets_no_clients(serve, tmp_path, options):
    def answers():
        urls = [proxy.server.url()] * 6
        return Counter(curl(*urls, "-H", "Connection: close", "-w", " ").split())

    ca = tls.Authority(tmp_path)
    own, client = ca.server(LINUX_IP), LINUX_IP if options else ""
    keys = {**CHECKS, "health_host": "web.test", "health_interval": "100ms"}
    if options:
        keys |= {"upstream_tls": "yes", "upstream_ca": ca.cert, "proxy_protocol": "v2"}
    servers = "".join(SERVER.format(port=ord(letter), letter=letter, options=options, own=own,
                                    folder=tmp_path) for letter in "ab")
    with nginx.running(tmp_path, servers, ord("b")):
        proxy = Proxy(serve, tmp_path / "proxy.conf", 2, [at("a"), at("b")], keys)
        (tmp_path / "a").touch()
        proxy.server.expect(f"upstream {at('a')} is down: Status 503")
        assert answers() == {"b" + client: 6}
        assert metrics.scrape().by("gyre_proxy_upstream_up", "upstream") == {at("b"): 1}
        assert proxy.metric("upstream_check_failures_total", upstream=at("a")) >= 2
        await_ready()

        # With no other left it gets clients, whose good connects do not bring it back.
        (tmp_path / "b").touch()
        proxy.server.expect(f"upstream {at('b')} is down: Status 503")
        await_unready()
        assert answers() == {"sick": 6}
        assert " is up" not in proxy.server.log

        (tmp_path / "a").unlink()
        proxy.server.expect(f"upstream {at('a')} is up")
        await_ready()
        assert answers() == {"a" + client: 6}

        proxy.change([at("a"), at("b")], **keys, health_status="200, 500-503")
        proxy.server.expect(f"upstream {at('a')} is down: Status 204")
        proxy.server.expect(f"upstream {at('b')} is up")
        proxy.change([at("a") + " check=tcp", at("b")], **keys, health_status="503")
        proxy.wait_for_upstreams(up=2)
        proxy.server.stop()


def test_a_check_passes_only_with_a_timely_http_status(serve, tmp_path):
    def next_check():
        sock = listener.accept()[0]
        sock.settimeout(PATIENCE_S)
        assert sock.recv(4096) == (f"GET /ping?deep=1 HTTP/1.1\r\nHost: {at('a')}\r\nUser-Agent: "
                                   "gyre-proxy\r\nConnection: close\r\n\r\n").encode()
        return sock

    keys = {**CHECKS, "health_fall": 1, "health_rise": 1}
    with socket.create_server(("", ord("a"))) as listener:
        listener.settimeout(PATIENCE_S)
        proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")], keys)
        for answer, cause in [(b"220 mail.test\r\n", "The answer is not HTTP"),
                              (b"HTTP/1.1 200 O", "Closed without an HTTP status")]:
            with next_check() as sock:
                sock.sendall(answer)
            proxy.server.expect(f"is down: {cause}")
            with next_check() as sock:
                sock.sendall(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 3")
                sock.sendall(b"02 Found\r\n")
                assert read_to_end(sock) == b""
            proxy.wait_for_upstreams(up=1)
            proxy.server.expect("is up")

        with next_check() as sock:
            proxy.change([at("a")])  # turning the checks off ends the one under way
            assert read_to_end(sock) == b""
    with socket.create_server(("", ord("b"))):
        proxy.change([at("b")], **{**keys, "health_timeout": "50ms"})
        proxy.server.expect("is down: No HTTP status within proxy.health_timeout")


def test_what_one_worker_learns_counts_for_all_and_upstreams_have_metrics(serve, start_upstream,
                                                                          tmp_path):
    def await_series(*upstreams):
        wait_until(lambda: sorted(labels["upstream"] for labels, _ in metrics.scrape().series(
            "gyre_proxy_upstream_up")) == sorted(upstreams), "the series")

    start_upstream("a")
    keys = {"health_interval": "1h", "health_fall": 1}
    proxy = Proxy(serve, tmp_path / "proxy.conf", 2, [at("x"), at("a")], keys)
    assert proxy.tally(16) == {"a": 16}
    proxy.server.expect(f"upstream {at('x')} is down")
    proxy.wait_for_upstreams(up=1, down=1)
    assert proxy.metric("upstream_connect_failures_total", upstream=at("x")) == 1

    with proxy.server.connect() as sock:
        assert sock.recv(1) == b"a"
        assert_echoes(sock, bytes(10_000))
        proxy.change([at("a"), at("b") + " backup"], **keys)
        await_series(at("a"), at("b"))
        wait_until(lambda: proxy.metric("upstream_streams", upstream=at("a")) == 1, "one stream")
    page = metrics.scrape()
    assert page.by("gyre_proxy_upstream_connects_total", "upstream") == {at("a"): 17}
    assert page.by("gyre_proxy_upstream_bytes_total", "to") == {"upstream": 10_000,
                                                                "client": 10_017}
    run("promtool", "check", "metrics", input=page.text)

    proxy.change([at("a") + " drain"], **keys)
    await_series(at("a"))
    await_unready()
    proxy.change([at("a")], **keys)
    await_ready()


def test_a_worker_that_cannot_connect_leaves_the_checks_to_another(serve, tmp_path):
    proxy = Proxy(serve, tmp_path / "proxy.conf", 2, [at("x")], {"health_interval": "10ms"},
                  settings={"service.weights": "0,1"})
    proxy.server.expect("is down: Connection refused")
    proxy.wait_for_upstreams(up=0, down=1)
    await_unready()
    assert proxy.server.log.count("is down") == 1


def test_bad_keys_of_the_checks_are_named(build):
    for key, cause in [("path=ping", "is not a path"), ("path=/a b", "has a space"),
                       ("path=/" + "a" * 1024, "more than 1024"), ("host=a/b", "is not HOST"),
                       ("host=web.test", "needs --health-path"), ("status=2xx", "not a status"),
                       ("status=300-200", "not a status"), ("status=", "is empty")]:
        assert cause in run(build.find("gyre-proxy"), "--check", "--upstream", at("a"),
                            "--set", f"proxy.health_{key}", status=2).stderr
