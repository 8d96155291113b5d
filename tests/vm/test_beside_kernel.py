"""Gyre and the guest's Linux on one NIC and one address."""

import socket
import threading
import time
from contextlib import contextmanager

import pytest

from support.commands import curl
from support.links import FAMILIES, GYRE_IP, IPV6, endpoint, with_prefix
from vm.checks import WITH_IPV6
from vm.guest import DEADLINE_S, UNPRIVILEGED, GuestProcess
from vm.wiring import VIRTIO, VIRTIO_ONLY

pytestmark = [pytest.mark.deadline(DEADLINE_S),
              pytest.mark.parametrize("hardware", [VIRTIO_ONLY], indirect=True, ids=["virtio"])]

GYRE_PORT, LINUX_PORT, LINUX_UDP_PORT = 80, 8080, 9
FLOOD_BURST, FLOOD_PAUSE_S, FLOOD_BURSTS = 20, 0.01, 30_000


@contextmanager
def linux_server(guest, interface):
    """Gives Linux the addresses that Gyre has, and a web server."""
    guest.shell(f"ip address add {with_prefix(GYRE_IP)} dev {interface}; "
                f"ip address add {with_prefix(IPV6.gyre)} dev {interface} nodad; "
                f"ip link set {interface} up; echo -n Linux >/tmp/name")
    server = GuestProcess(guest, "busybox", "httpd", "-f", "-p", LINUX_PORT, "-h", "/tmp")
    try:
        guest.shell(f"until ss -ltn | grep -q :{LINUX_PORT}; do sleep 0.2; done")
        yield
    finally:
        server.kill()
        guest.shell(f"ip address flush dev {interface}; ip link set {interface} down")


def assert_gyre_answers():
    for family in FAMILIES:
        assert curl(f"http://{endpoint(family.gyre, GYRE_PORT)}/plaintext") == "Hello, World!"


def assert_linux_answers():
    for family in FAMILIES:
        assert curl(f"http://{endpoint(family.gyre, LINUX_PORT)}/name") == "Linux"


@contextmanager
def flood(kind, protocol, packet, port):
    """Sends the packet for as long as the block lasts, which starts once 2,000 have gone."""
    stop, is_under_way = threading.Event(), threading.Event()

    def send(sock):
        for burst in range(FLOOD_BURSTS):
            for _ in range(FLOOD_BURST):
                sock.sendto(packet, (GYRE_IP, port))
            if burst == 100:
                is_under_way.set()
            if stop.is_set():
                return
            time.sleep(FLOOD_PAUSE_S)

    with socket.socket(socket.AF_INET, kind, protocol) as sock:
        thread = threading.Thread(target=send, args=[sock])
        thread.start()
        try:
            assert is_under_way.wait(DEADLINE_S)
            yield
        finally:
            stop.set()
            thread.join()


def test_through_a_tap_both_answer_and_a_flood_at_either_does_not_stop_the_other(guest, bind,
                                                                                 serve):
    device = bind(VIRTIO, "--user", "gyre")
    guest.shell("modprobe tun; chmod 666 /dev/net/tun; ip tuntap add host0 mode tap user gyre")
    with linux_server(guest, "host0"):
        httpd = serve("gyre-httpd", "--demo", "--workers", 2, *WITH_IPV6, device=device,
                      prefix=UNPRIVILEGED, verbose=True,
                      settings={"device.idle": "sleep", "kernel.tap": "host0", "kernel.rate": 100})
        assert_gyre_answers()
        assert_linux_answers()

        # Gyre drops this segment for its checksum, so the flood draws no answers.
        segment = bytes([0x30, 0x39, 0, GYRE_PORT, *bytes(8), 0x50, 0x02, *bytes(6)])
        with flood(socket.SOCK_RAW, socket.IPPROTO_TCP, segment, 0):
            assert_linux_answers()
        with flood(socket.SOCK_DGRAM, 0, b"flood", LINUX_UDP_PORT):
            assert_gyre_answers()
        assert_linux_answers()
        httpd.stop()
    assert httpd.drops()["bad_checksum"] > 0 and httpd.drops()["kernel_rate"] > 0
    assert httpd.counters()["tcp_resets_sent"] == 0


def test_through_the_filter_both_answer_on_linuxs_own_driver(guest, serve):
    interface = guest.interface(VIRTIO)
    guest.run("ethtool", "-L", interface, "combined", VIRTIO.queues)
    with linux_server(guest, interface):
        httpd = serve("gyre-httpd", "--demo", "--workers", VIRTIO.queues, *WITH_IPV6, verbose=True,
                      device=f"net_af_xdp0,iface={interface},queue_count={VIRTIO.queues}")
        for _ in range(8):  # each connection may hash to either queue
            assert_gyre_answers()
            assert_linux_answers()
        httpd.stop()
        assert "xdp" not in guest.shell(f"ip link show {interface}")
        assert_linux_answers()
