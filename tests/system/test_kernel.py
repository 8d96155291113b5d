"""Gyre and Linux on one link: through the XDP filter, and through a TAP interface."""

import errno
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import links, metrics
from support.beside import INTERFACE, MACHINE_IP, SHARED_IP, XDP, Machine
from support.commands import run
from support.datagrams import assert_datagrams_echo, assert_pings, datagram_socket
from support.echo_server import linux_echo_server
from support.links import FAMILIES, GYRE_IP, IPV4, IPV6, LINUX_DEVICE, endpoint
from support.namespace import ip, sysctl
from support.proxy import CONNECT_TIMEOUT
from support.router import FAR_IP, ROUTER_DEVICE, host_behind_router
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, assert_echoes_to_the_end
from support.vlan import access_port
from support.wait import PATIENCE_S, wait_until

MESSAGE = random.Random(0).randbytes(100_000)
FRAGMENTED_BYTES = 5000
UPSTREAM_IP = {IPV4: "198.18.0.9", IPV6: "fd00::9"}
PADDING_OPTION = bytes([0, 0, 1, 4, 0, 0, 0, 0])

FILTER = pytest.param("filter", marks=pytest.mark.release_only)
only_filter = pytest.mark.parametrize("machine", [FILTER], indirect=True)
only_tap = pytest.mark.parametrize("machine", ["tap"], indirect=True)


@pytest.fixture(params=[FILTER, "tap"])
def machine(request, serve):
    with closing(Machine(serve, has_tap=request.param == "tap")) as made:
        yield made


@pytest.fixture
def linux_port(namespace, machine):
    """The port of an echo server on the machine's Linux."""
    with machine.entered(), linux_echo_server() as port, namespace.entered():
        yield port


def assert_tcp_echoes(address, port):
    with socket.create_connection((address, port), PATIENCE_S) as sock:
        assert_echoes_to_the_end(sock, MESSAGE)


def assert_linux_gets_datagrams(machine, family, address, port):
    with machine.datagram_socket(family, port) as server, \
            datagram_socket(family, address, port) as client:
        for size in 1, FRAGMENTED_BYTES:
            client.send(MESSAGE[:size])
            assert server.recv(1 << 16) == MESSAGE[:size]


def is_refused(address, port):
    with socket.socket() as sock:
        sock.settimeout(PATIENCE_S)
        return sock.connect_ex((address, port)) == errno.ECONNREFUSED


def test_each_stack_has_all_of_its_own_addresses(machine, linux_port):
    machine.give_linux(MACHINE_IP)
    machine.serve("gyre-echo", "--workers", 2)
    for family in FAMILIES:
        assert_tcp_echoes(family.gyre, 7)
        assert_tcp_echoes(MACHINE_IP[family], linux_port)
        assert_datagrams_echo(family, [1, FRAGMENTED_BYTES])
        assert_linux_gets_datagrams(machine, family, MACHINE_IP[family], 7)
        assert_pings(family.gyre, 56)
        assert_pings(MACHINE_IP[family], 56)
    assert is_refused(GYRE_IP, linux_port)


def test_on_a_shared_address_gyre_has_only_its_ports(machine, linux_port):
    machine.give_linux(SHARED_IP)
    echo = machine.serve("gyre-echo", "--workers", 2)
    for family in FAMILIES:
        assert_tcp_echoes(family.gyre, 7)
        assert_tcp_echoes(family.gyre, linux_port)
        assert_datagrams_echo(family, [1, FRAGMENTED_BYTES])
        assert_linux_gets_datagrams(machine, family, family.gyre, 53)
        assert_pings(family.gyre, FRAGMENTED_BYTES)
    with datagram_socket(IPV6, IPV6.gyre, 7) as sock:
        for header in socket.IPV6_HOPOPTS, socket.IPV6_DSTOPTS:
            sock.setsockopt(socket.IPPROTO_IPV6, header, PADDING_OPTION)
        sock.send(MESSAGE[:FRAGMENTED_BYTES])
        assert sock.recv(1 << 16) == MESSAGE[:FRAGMENTED_BYTES]
    echo.stop()
    assert echo.counters()["tcp_resets_sent"] == 0
    assert (echo.counters()["kernel_passed"] > 0, echo.counters()["kernel_sent"] > 0) == (
        machine.has_tap, machine.has_tap)


def test_both_stacks_resolve_a_neighbour_and_connect_from_one_address(machine, family):
    machine.give_linux(SHARED_IP)
    upstream = UPSTREAM_IP[family]
    proxy = machine.serve("gyre-proxy", port=80, settings={
        "proxy.upstream": endpoint(upstream, 8080), "proxy.health_interval": 0,
        "proxy.connect_timeout": CONNECT_TIMEOUT, "kernel.ports": "62000-62009"})
    # The other end never asks from this address, so only its answers can tell where it is.
    links.add_address(upstream, LINUX_DEVICE, "preferred_lft 0")
    mac = machine.ip(f"-brief link show {INTERFACE}").split()[2]
    ip(f"neighbour replace {family.gyre} dev {LINUX_DEVICE} nud permanent lladdr {mac}")
    for stack in "gyre", "linux":
        with socket.create_server((upstream, 8080), family=family.domain) as server:
            server.settimeout(PATIENCE_S)
            if stack == "gyre":
                client = proxy.connect()
            else:
                with machine.entered():
                    client = socket.create_connection((upstream, 8080), PATIENCE_S)
            accepted, (address, port, *_) = server.accept()
            with client, accepted:
                accepted.sendall(b"!")
                assert client.recv(1) == b"!"
            assert (address, 62000 <= port <= 62009) == (family.gyre, stack == "gyre")


def test_too_big_reaches_the_stack_that_owns_the_flow(machine, linux_port):
    machine.give_linux(SHARED_IP)
    echo = machine.serve("gyre-echo", "--gateway", IPV4.linux, "--gateway", IPV6.linux)
    with host_behind_router() as far:
        for family in FAMILIES:
            ip(f"route add {FAR_IP[family]} dev {ROUTER_DEVICE} mtu lock 1300")
            machine.ip(f"route add default via {family.linux}")
            with far.entered():
                assert_tcp_echoes(family.gyre, 7)
                assert "mtu" not in machine.ip(f"route get {FAR_IP[family]}")
                assert_tcp_echoes(family.gyre, linux_port)
                assert "mtu 1300" in machine.ip(f"route get {FAR_IP[family]}")
    echo.stop()
    assert (echo.counters()["tcp_mtu_reductions"], echo.counters()["tcp_black_holes"]) == (2, 0)


def test_an_address_is_shared_for_as_long_as_linux_has_it(machine, linux_port):
    echo = machine.serve("gyre-echo")
    kept = echo.connect()
    assert is_refused(GYRE_IP, linux_port)
    with machine.datagram_socket(IPV4, 68) as dhcp_client:
        with machine.entered():
            sysctl("ipv4.ip_local_port_range", "32768 61000")
        machine.give_linux({IPV4: GYRE_IP})
        echo.expect(r"kernel.ports \(61000-65535\) overlaps net.ipv4.ip_local_port_range")
        with datagram_socket(IPV4, GYRE_IP, 68) as dhcp_server:
            dhcp_server.send(b"offer")
        assert dhcp_client.recv(5) == b"offer"
    assert_tcp_echoes(GYRE_IP, linux_port)
    assert_echoes(kept, b"still here")
    machine.ip(f"address del {GYRE_IP}/24 dev {INTERFACE}")
    wait_until(lambda: run("ping", "-c", 1, "-w", 1, GYRE_IP, status=None).returncode == 0,
               "Gyre to answer pings")


@only_filter
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill"])
def test_the_filter_goes_with_the_process(machine, number):
    machine.give_linux(SHARED_IP)
    echo = machine.serve("gyre-echo")
    assert "xdp" in machine.ip(f"link show {INTERFACE}")
    echo.signal(number)
    echo.finish(status=0 if number == signal.SIGTERM else -number)
    wait_until(lambda: "xdp" not in machine.ip(f"link show {INTERFACE}"), "the filter to go")
    assert is_refused(GYRE_IP, 7)


@only_filter
def test_a_busy_connection_of_linuxs_outlives_gyres_start_and_stop(machine, linux_port):
    """The second port draws the start out, after the first one has its filter."""
    def start_and_stop():
        echo = machine.serve("gyre-echo", "--device", "back=net_tap1,iface=back0",
                             "--address", "back=198.19.0.2/24")
        echo.stop()
        return echo

    machine.give_linux(SHARED_IP)
    with socket.create_connection((GYRE_IP, linux_port), PATIENCE_S) as sock, \
            ThreadPoolExecutor(1) as pool:
        gyre = pool.submit(start_and_stop)
        while not gyre.done():
            assert_echoes(sock, b"ssh")
        assert gyre.result().counters()["tcp_resets_sent"] == 0


@only_filter
def test_an_interface_that_has_a_filter_keeps_it_and_the_error_names_the_way_out(machine, launch):
    machine.serve("gyre-echo")
    with machine.entered():
        second = launch("gyre-echo", device=XDP, settings=LITTLE_MEMORY)
    second.expect("no other XDP program; kernel.filter = no")
    second.finish(status=1)
    assert_tcp_echoes(GYRE_IP, 7)


@only_filter
def test_without_the_filter_gyre_gets_every_frame(machine, linux_port, tmp_path):
    machine.give_linux(SHARED_IP)
    machine.serve("gyre-echo", settings={"kernel.filter": "no"}, env={"LIBXDP_BPFFS": tmp_path})
    assert_tcp_echoes(GYRE_IP, 7)
    assert is_refused(GYRE_IP, linux_port)


@only_filter
def test_a_users_own_xdp_program_decides_instead(machine, build):
    """As a user's program, the filter is told of no claims, and so gives Gyre nothing."""
    machine.give_linux(SHARED_IP)
    machine.serve("gyre-echo", xdp=f"{XDP},xdp_prog={build.root}/lib/kernel/filter.bpf.o")
    assert is_refused(GYRE_IP, 7)


@only_filter
def test_on_a_vlan_gyre_hears_arp_for_a_shared_address_and_the_rest_of_the_trunk_is_linuxs(machine):
    with machine.entered():
        run("ethtool", "-K", INTERFACE, "rxvlan", "off")
    run("ethtool", "-K", LINUX_DEVICE, "txvlan", "off")
    machine.give_linux(SHARED_IP)
    machine.serve("gyre-echo", settings={"net.vlan": 7})
    assert is_refused(GYRE_IP, 7)
    with access_port("vlan7", LINUX_DEVICE, 7):
        ip(f"address flush dev {LINUX_DEVICE}")
        links.add_address(IPV4.linux, "vlan7")
        ip("link set vlan7 up")
        assert_tcp_echoes(GYRE_IP, 7)


@only_tap
def test_a_flood_at_linux_is_limited_and_gyre_goes_on(machine):
    machine.give_linux(SHARED_IP)
    echo = machine.serve("gyre-echo", settings={"kernel.rate": 1})
    with machine.datagram_socket(IPV4, 9), datagram_socket(IPV4, GYRE_IP, 9) as flood:
        for _ in range(20):
            for _ in range(100):
                flood.send(b"flood")
            assert_datagrams_echo(IPV4, [1])
    ip(f"neighbour flush dev {LINUX_DEVICE}")
    assert_tcp_echoes(GYRE_IP, 7)
    echo.stop()
    assert 512 <= echo.counters()["kernel_passed"] < 1000 < echo.drops()["kernel_rate"]


@only_tap
def test_gyre_outlives_what_is_done_to_the_tap(machine):
    machine.give_linux(MACHINE_IP)
    machine.ip("link set lo up")
    echo = machine.serve("gyre-echo", settings=metrics.LISTEN)
    assert_pings(MACHINE_IP[IPV4], 56)
    machine.ip(f"link set {INTERFACE} mtu 4000")
    with closing(machine.datagram_socket(IPV4, 9)) as sock, \
            datagram_socket(IPV4, MACHINE_IP[IPV4], 9) as other_end:
        for size in 3000, 1:
            sock.sendto(bytes(size), other_end.getsockname())
        assert other_end.recv(1 << 16) == bytes(1)
    machine.ip(f"link delete {INTERFACE}")
    echo.expect(f"{INTERFACE} has been deleted")
    with datagram_socket(IPV4, MACHINE_IP[IPV4], 9) as sock:
        sock.send(b"lost")
    with machine.entered():
        wait_until(lambda: metrics.scrape().total("gyre_worker_drops_total", reason="kernel_down"),
                   "the frame to be dropped")
    assert_tcp_echoes(GYRE_IP, 7)
    echo.stop()
    assert echo.drops()["kernel_too_long"] == 1 and echo.drops()["kernel_down"] >= 1


def test_a_name_that_is_taken_is_no_tap(launch):
    echo = launch("gyre-echo", settings={"kernel.tap": "lo"})
    echo.expect("can't use lo as kernel.tap: .*; give a new name")
    echo.finish(status=1)
