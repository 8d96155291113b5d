"""The services on the test NIC, as each profile's driver."""

import random
import socket

import pytest

from support import cache, site
from support.datagrams import assert_datagrams_echo, assert_pings
from support.frames import ICMP_ECHO, Host, Icmp, encode, ip_frame, tagged
from support.http_client import Client
from support.links import FAMILIES, GYRE_IP, IPV6, LINUX_DEVICE, LINUX_IP, with_prefix
from support.namespace import ip
from support.nic import PROFILES, assert_one_buffer_is_enough, mtu_of, profile_of, restart
from support.proxy import Proxy, at, letter_of
from support.service import LITTLE_MEMORY, READY
from support.streams import assert_echoes, assert_echoes_to_the_end, in_parallel
from support.vlan import AUXDATA, PACKET_AUXDATA, SOL_PACKET
from support.wait import PATIENCE_S, wait_until

BULK = random.Random(1).randbytes(1 << 20)
SLEEP = {**LITTLE_MEMORY, "device.idle": "sleep"}
WITH_IPV6 = ("--address", with_prefix(IPV6.gyre))
ETH_P_ALL = 3

on_each_model = pytest.mark.parametrize("model", PROFILES)


@on_each_model
def test_httpd_serves_files_on_three_workers(testbed, model, tmp_path):
    nic = testbed.nic(model, mtu_of(model))
    httpd = testbed.serve("gyre-httpd", *profile_of(model), "--workers", 3, "--root",
                          site.write_site(tmp_path / "www"), device=nic.pci, verbose=True,
                          settings={**site.SETTINGS, "device.idle": "sleep"})

    def fetch_all(_):
        client = Client(httpd)
        for name in ("/index.html", "/app.js", "/photo.jpg", "/film.mp4") * 2:
            cache.assert_same(site.get(client, name).body, site.FILES[name])

    in_parallel(6, fetch_all)

    # Only a worker that has a queue uses the offloads, and with so many connections each has one.
    for _ in range(40):
        assert site.get(Client(httpd), "/app.js").status == 200
    counts = nic.tell("count")
    assert counts["checksummed"] > 0
    assert (counts["tso_frames"] > 0) == (model not in ("e1000", "gve"))
    assert (counts["attached"] > 0) == (model not in ("virtio", "gve"))

    httpd.close_connections()
    httpd.stop()
    assert not httpd.drops()["tx_refused"] and "restart" not in httpd.log
    if "3 queues, steering=rss" in httpd.log:
        assert httpd.counters()["strays_forwarded"] == 0
    else:
        assert model in ("e1000", "gve", "virtio", "vmxnet3")


@on_each_model
def test_echo_answers_in_both_ip_versions(testbed, model):
    nic = testbed.nic(model, mtu_of(model))
    testbed.serve("gyre-echo", *profile_of(model), *WITH_IPV6, device=nic.pci,
                  settings=LITTLE_MEMORY)

    # Linux has not heard of Gyre's addresses, so it must solicit their multicast groups.
    ip("neighbour flush all")
    for family in FAMILIES:
        assert_pings(family.gyre, 56)
        assert_datagrams_echo(family, [0, 1, 1400, 4000])
        with socket.create_connection((family.gyre, 7), PATIENCE_S) as sock:
            assert_echoes_to_the_end(sock, BULK)


@on_each_model
@pytest.mark.release_only
def test_the_proxy_carries_a_stream(testbed, model, start_upstream, tmp_path):
    start_upstream("A")
    nic = testbed.nic(model, mtu_of(model))
    proxy = Proxy(testbed.serve, tmp_path / "proxy.conf", 2, [at("A")], device=nic.pci,
                  settings={"net.mtu": mtu_of(model), "device.idle": "sleep"})
    sock = proxy.server.connect()
    assert letter_of(sock) == "A"
    assert_echoes_to_the_end(sock, BULK)


@on_each_model
@pytest.mark.release_only
def test_the_cache_stores_and_fetches_a_large_value(testbed, model):
    nic = testbed.nic(model, mtu_of(model))
    server = cache.start_cache(testbed.serve, 2, device=nic.pci,
                               settings={"net.mtu": mtu_of(model), "device.idle": "sleep"})
    value = BULK[:200_000]
    cache.assert_replies(server, cache.store(b"key", value), cache.STORED)
    for sock in cache.on_every_worker(server, 2):
        cache.assert_same(cache.converse(sock, b"get key\r\n"),
                          cache.hit(b"key", value) + cache.END)


@on_each_model
def test_an_idle_ring_gives_back_the_buffer_that_the_next_answer_needs(testbed, model):
    nic = testbed.nic(model, mtu_of(model))
    assert_one_buffer_is_enough(testbed, nic, *profile_of(model))
    assert nic.count("to_self") > 0 or model in ("virtio", "gve")


def test_a_ring_that_keeps_only_cached_files_sends_no_fillers(testbed, tmp_path):
    nic = testbed.nic("i40e")
    httpd = testbed.serve("gyre-httpd", "--root", site.write_site(tmp_path / "www"),
                          device=nic.pci, settings=site.SETTINGS, verbose=True)
    client = Client(httpd)
    for _ in range(50):
        assert site.get(client, "/app.js").status == 200
    assert nic.count("attached") > 0
    httpd.close_connections()
    httpd.stop()

    # A timeout, which a busy machine can cause, may start a test of the queue.
    assert httpd.counters()["tx_fillers"] == 0 or httpd.counters()["tcp_timeouts"] > 0


@pytest.mark.parametrize("model, workers, has_interrupts", [
    ("i40e", 4, True), ("iavf", 2, True), ("iavf", 4, False), ("ixgbe", 1, True),
    ("ixgbe", 4, False), ("ixgbe_vf", 4, False), ("gve", 2, False)])
def test_workers_wait_for_interrupts_only_if_each_has_one_to_itself(testbed, model, workers,
                                                                    has_interrupts):
    nic = testbed.nic(model, mtu_of(model))
    echo = testbed.serve("gyre-echo", *profile_of(model), "--workers", workers, device=nic.pci,
                         settings=SLEEP)
    assert ("interrupts" in echo.wait_for_line(READY)) == has_interrupts
    for _ in range(32):
        assert_echoes(echo.connect(), b"hello")
    if not has_interrupts:
        assert nic.count("interrupts") == 0
        return

    def assert_a_request_interrupts():
        before = nic.count("interrupts")
        wait_until(lambda: assert_echoes(sock, b"hello") or nic.count("interrupts") > before,
                   "an interrupt")

    sock = echo.connect()
    assert_a_request_interrupts()
    restart(nic, echo)
    assert_a_request_interrupts()


@pytest.mark.parametrize("model", ["ena", "i40e"])
def test_the_link_is_followed(testbed, model):
    nic = testbed.nic(model)
    echo = testbed.serve("gyre-echo", device=nic.pci, settings=SLEEP)
    sock = echo.connect()
    nic.tell("unplug")
    echo.expect("^gyre: the link is down$")
    nic.tell("plug")
    echo.expect("^gyre: the link is up$")
    assert_echoes(sock, b"hello")


@pytest.mark.parametrize("model", ["ena", "ice"])
def test_jumbo_frames_pass_before_and_after_a_reset(testbed, model):
    nic = testbed.nic(model, mtu=9001)
    echo = testbed.serve("gyre-echo", device=nic.pci, settings={**SLEEP, "net.mtu": 9001})
    assert_pings(GYRE_IP, 8900)
    restart(nic, echo)
    assert_pings(GYRE_IP, 8900)
    assert_echoes_to_the_end(echo.connect(), BULK)


def test_a_vlan_passes_the_filter_before_and_after_a_reset(testbed):
    nic = testbed.nic("i40e")
    echo = testbed.serve("gyre-echo", device=nic.pci,
                         settings={**SLEEP, "net.vlan": 7, "device.mac": "02:00:00:00:00:02"})
    linux, gyre = Host("02:00:00:00:00:01", LINUX_IP), Host("02:00:00:00:00:02", GYRE_IP)

    def ping(data):
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
            wire.bind((LINUX_DEVICE, ETH_P_ALL))
            wire.settimeout(PATIENCE_S)
            wire.send(tagged(encode(ip_frame(linux, gyre, Icmp(ICMP_ECHO, data=data))), 7))
            assert any(data in wire.recv(2048) for _ in range(100))

    ping(b"before the reset")
    restart(nic, echo)
    ping(b"after the reset")


def test_linux_gets_the_tag_that_the_nic_took_off_before_and_after_a_reset(testbed):
    nic = testbed.nic("i40e")
    echo = testbed.serve("gyre-echo", device=nic.pci, settings={
        **SLEEP, "net.vlan": 7, "device.mac": "02:00:00:00:00:02", "kernel.tap": "host0"})
    sender, linux = Host("02:00:00:00:00:01", "198.18.7.1"), Host("02:00:00:00:00:02", "198.18.7.3")

    def crosses(source, destination, frame):
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as out, \
                socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sniffer:
            sniffer.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
            sniffer.bind((destination, ETH_P_ALL))
            sniffer.settimeout(PATIENCE_S)
            out.sendto(tagged(frame, 7), (source, 0))
            while True:
                data, ancillary, *_ = sniffer.recvmsg(2048, socket.CMSG_SPACE(AUXDATA.size))
                if data == frame:
                    return AUXDATA.unpack(ancillary[0][2])[5] == 7

    for _ in range(2):
        ping = Icmp(ICMP_ECHO, data=bytes(100))
        assert crosses(LINUX_DEVICE, "host0", encode(ip_frame(sender, linux, ping)))
        assert crosses("host0", LINUX_DEVICE, encode(ip_frame(linux, sender, ping)))
        restart(nic, echo)


def test_more_groups_than_a_virtual_function_may_have_draw_a_warning(testbed):
    addresses = [word for i in range(3, 23) for word in ("--address", f"fd00::{i}/64")]
    echo = testbed.serve("gyre-echo", *addresses, device=testbed.nic("iavf").pci, settings=SLEEP)
    echo.expect("refused IPv6's multicast groups")


def test_addresses_that_share_a_group_join_it_once(testbed):
    testbed.serve("gyre-echo", *WITH_IPV6, "--address", "fd00::1:0:2/64",
                  device=testbed.nic("iavf").pci, settings=SLEEP)
    ip("neighbour flush all")
    assert_pings("fd00::1:0:2", 56)


def test_virtio_may_use_the_pool_on_its_own_thread(testbed):
    nic = testbed.nic("virtio")
    echo = testbed.serve("gyre-echo", device=nic.pci, settings=LITTLE_MEMORY)
    sock = echo.connect()
    in_parallel(2, lambda side: assert_echoes_to_the_end(sock, BULK * 16) if side
                else [nic.tell("migrate") for _ in range(10)])
