"""gyre-proxy's choice of an upstream: rules, retries, health checks, names and reloads."""

import signal
import threading
from collections import Counter
from contextlib import closing

import pytest

from support import links
from support.commands import run
from support.dns import NameServer
from support.proxy import Proxy, at, letter_of
from support.reload import reload
from support.streams import assert_echoes, in_parallel, read_to_end
from support.wait import wait_until

UNUSED_IP = "198.18.0.9"
SOURCES = [f"198.18.0.{host}" for host in range(100, 130)]


def add_addresses(addresses):
    run("ip", "-batch", "-", input="".join(
        f"address add {each}/24 dev {links.LINUX_DEVICE}\n" for each in addresses))


def assert_shares(proxy, **shares):
    """Each worker balances on its own, so with several workers the shares are not exact."""
    tally = proxy.tally(sum(shares.values()))
    assert set(tally) == set(shares)
    assert all(abs(tally[letter] - share) <= 2 * (proxy.workers - 1)
               for letter, share in shares.items()), tally


def assert_refused(proxy, cause):
    with pytest.raises(ConnectionResetError):
        read_to_end(proxy.server.connect())
    proxy.server.expect(f"no upstream for .*: {cause}")


def test_each_rule_shares_the_clients_as_it_says(start_proxy, start_upstream):
    for letter in "abc":
        start_upstream(letter)
    proxy = start_proxy([at("a")], {"balance": "least-connections"})
    held = [proxy.server.connect() for _ in range(48)]
    assert {letter_of(sock) for sock in held} == {"a"}
    proxy.change([at("a"), at("b")], balance="least-connections")
    assert [letter_of(proxy.server.connect()) for _ in range(5)] == ["b"] * 5
    for sock in held:
        sock.close()
    wait_until(lambda: proxy.metric("streams") == 5, "the streams to end")
    tally = Counter(letter_of(proxy.server.connect()) for _ in range(5))
    assert tally["a"] == 5 or (proxy.workers > 1 and tally["a"] >= 2)

    uneven = [at("a") + " weight=3", at("b"), at("c") + " weight=2"]
    proxy.change(uneven)
    assert_shares(proxy, a=18, b=6, c=12)
    proxy.change(uneven, balance="round-robin")
    assert_shares(proxy, a=10, b=10, c=10)

    add_addresses(SOURCES)
    proxy.change(uneven, balance="source-hash")
    choices = {source: proxy.visit(source) for source in SOURCES}
    assert set(choices.values()) == set("abc")
    proxy.change([uneven[2], uneven[0]], balance="source-hash")
    for source, choice in choices.items():
        assert proxy.visit(source) in ("ac" if choice == "b" else choice)


def test_a_client_is_tried_on_the_next_upstream_until_checks_take_the_bad_one_out(
        start_proxy, start_upstream):
    start_upstream("a")
    proxy = start_proxy([at("x"), at("x", UNUSED_IP), at("a")], {"connect_timeout": "1s"})
    sock = proxy.server.connect()
    sock.sendall(b"early")
    assert sock.makefile("rb").read(6) == b"aearly"
    assert proxy.metric("connect_failures_total") == 2

    keys = {"connect_timeout": "1s"}
    proxy.change([at("x", UNUSED_IP)], **keys)
    assert_refused(proxy, "(Connection timed out|No route to host)")
    proxy.change([at("x"), at("y"), at("a")], retries=1, **keys)
    assert_refused(proxy, "Connection refused")
    assert proxy.metric("refused_total") == 2

    proxy.change([at("x"), at("a")], health_interval="20ms", **keys)
    proxy.server.expect(f"upstream {at('x')} is down: Connection refused")
    proxy.wait_for_upstreams(up=1, down=1)
    failures = proxy.metric("connect_failures_total")
    assert proxy.tally(6) == {"a": 6}
    assert proxy.metric("connect_failures_total") == failures

    # An upstream that is marked down is still tried when there is no other.
    proxy.change([at("x")], health_interval="1h", **keys)
    start_upstream("x")
    proxy.wait_for_upstreams(up=0, down=1)
    assert proxy.visit() == "x"
    proxy.change([at("x")], health_interval="20ms", **keys)
    proxy.server.expect(f"upstream {at('x')} is up")
    proxy.wait_for_upstreams(up=1)


def test_backups_take_clients_only_while_no_other_upstream_can(start_proxy, start_upstream):
    start_upstream("b")
    start_upstream("c")
    upstreams = [at("b") + " backup weight=2", at("a"), at("c") + " weight=1  backup"]
    proxy = start_proxy([at("a"), at("b") + " backup"])
    assert proxy.tally(3) == {"b": 3}
    assert proxy.metric("connect_failures_total") == 3

    proxy.change(upstreams, health_interval="20ms")
    proxy.server.expect(f"upstream {at('a')} is down: Connection refused")
    proxy.wait_for_upstreams(up=2, down=1)
    assert_shares(proxy, b=12, c=6)
    assert proxy.metric("connect_failures_total") == 3

    start_upstream("a")
    proxy.server.expect(f"upstream {at('a')} is up")
    proxy.wait_for_upstreams(up=3)
    for rule in "weighted", "round-robin", "least-connections", "source-hash":
        proxy.change(upstreams, balance=rule)
        assert proxy.tally(4) == {"a": 4}
    proxy.change([at("a") + " backup", at("b")])
    assert proxy.tally(4) == {"b": 4}


def test_a_draining_upstream_keeps_its_streams_and_gets_no_new_ones(start_proxy, start_upstream):
    start_upstream("a")
    start_upstream("b")
    proxy = start_proxy([at("a")])
    held = [proxy.server.connect() for _ in range(4)]
    assert {letter_of(sock) for sock in held} == {"a"}

    proxy.change([at("a") + " drain", at("a"), at("b") + " backup"])
    assert proxy.tally(6) == {"b": 6}
    wait_until(lambda: proxy.metric("draining_streams") == 4, "the streams to be counted")
    for sock in held:
        assert_echoes(sock, b"still here")
        sock.close()
    wait_until(lambda: proxy.metric("draining_streams") == 0, "the streams to end")

    proxy.change([at("a") + " drain backup"])
    assert_refused(proxy, "Every upstream is draining")
    proxy.change([at("a"), at("b") + " backup"])
    assert proxy.tally(4) == {"a": 4}


def test_names_are_waited_for_and_followed_and_keep_their_last_addresses(
        start_proxy, start_upstream, tmp_path):
    start_upstream("a")
    keys = {"resolve_interval": "50ms", "connect_timeout": "2500ms"}
    with closing(NameServer(tmp_path)) as dns:
        dns.records["web.test"] = [links.LINUX_IP]
        proxy = start_proxy([at("a", "web.test")], keys, wrapper=dns.wrapper)
        assert_refused(proxy, "No name has an address")
        waiting = proxy.server.connect()
        wait_until(lambda: proxy.metric("clients_total") == 2, "the client")
        dns.start()
        assert letter_of(waiting) == "a"

        add_addresses(SOURCES[:1])
        dns.records["web.test"] = [links.LINUX_IP, SOURCES[0]]
        proxy.wait_for_upstreams(up=2)
        dns.records.clear()
        proxy.server.expect("can't resolve web.test: ")
        assert proxy.tally(4) == {"a": 4}

        proxy.change([at("a", "new.test")], **keys)
        proxy.server.expect("can't resolve new.test: ")
        assert_refused(proxy, "No name has an address")
        dns.records["new.test"] = [links.LINUX_IP]
        proxy.server.expect("new.test resolves again")
        proxy.wait_for_upstreams(up=1)
        assert proxy.visit() == "a"
        waiting.close()
        proxy.server.stop()


def test_lookups_of_other_names_do_not_prolong_a_clients_wait(serve, tmp_path):
    with closing(NameServer(tmp_path)) as dns:
        dns.start()
        proxy = Proxy(serve, tmp_path / "proxy.conf", 1,
                      [at("a", "gone.test"), at("a", "web.silent.test")],
                      {"resolve_interval": "10ms", "connect_timeout": "500ms"}, wrapper=dns.wrapper)
        proxy.server.expect("can't resolve gone.test: ")
        assert_refused(proxy, "No name has an address")
        assert "web.silent.test" not in proxy.server.log
        proxy.server.stop()


def test_reloads_lose_no_connection_and_a_bad_file_changes_nothing(start_proxy, start_upstream):
    start_upstream("a")
    start_upstream("b")
    proxy = start_proxy([at("a")])
    held = [proxy.server.connect() for _ in range(8)]
    assert {letter_of(sock) for sock in held} == {"a"}
    reloaded = threading.Event()

    def reload_often():
        try:
            for letter in "babab":
                proxy.change([at(letter)])
                assert proxy.visit() == letter
        finally:
            reloaded.set()

    def keep_busy():
        while not reloaded.is_set():
            assert proxy.visit() in "ab"
            for sock in held:
                assert_echoes(sock, b"still here")

    in_parallel(2, lambda side: reload_often() if side else keep_busy())

    for upstreams, cause in [([at("a"), "198.18.0.1"], r"proxy.conf:3: .*is not HOST:PORT"),
                             ([], "no upstream")]:
        proxy.write(upstreams)
        reload(proxy.server)
        proxy.server.expect(f"not reloaded, and nothing has changed: .*{cause}")
        assert proxy.tally(6) == {"b": 6}

    proxy.change([at("a")], idle_timeout="1h")
    proxy.server.expect("proxy.idle_timeout has changed, and needs a restart")
    assert proxy.tally(6) == {"a": 6}

    # A stop waits for the streams.
    proxy.server.signal(signal.SIGTERM)
    for sock in held:
        assert_echoes(sock, b"to the end")
        sock.close()
    proxy.server.finish()


@pytest.mark.builds("sanitize")
def test_bad_upstreams_are_named_and_good_ones_are_printed_back(build, tmp_path):
    program = build.find("gyre-proxy")
    for upstream, cause in [
            ("", "no upstream"), ("web", "is not HOST:PORT"), ("web:65536", "needs a port"),
            ("fd00::1:80", "IPv6 is written as"), ("198.18.0.300:80", "neither an address"),
            ("127.0.0.1:80", "loopback"), ("a:1 b:2", "put commas"),
            ("a:1 weight=0", "weight from 1"), ("a" * 255 + ":1", "more than 254"),
            ("a:1 backups", "backup or drain"), ("a:1 weight=2 drain weight=3", "two weights"),
            ("a:1," * 257, "up to 256")]:
        assert cause in run(program, "--check", "--upstream", upstream, status=2).stderr

    printed = run(program, "--check", "--upstream", "[fd00::1]:80, web.test:81 weight=2",
                  "--upstream", "198.18.0.1:82").stdout
    assert ("upstream = [fd00::1]:80\nupstream = web.test:81 weight=2\n"
            "upstream = 198.18.0.1:82\n") in printed
    (tmp_path / "printed").write_text(printed)
    assert run(program, "--check", "--config", tmp_path / "printed").stdout == printed
