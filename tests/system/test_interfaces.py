"""Virtual devices and the Linux interfaces behind them."""

from contextlib import closing

import pytest

from support import links
from support.commands import run
from support.datagrams import assert_pings
from support.namespace import Namespace, ip
from support.nic import DEAD
from support.service import LITTLE_MEMORY


def serve_on_xdp(serve, *args):
    links.pcap_on_veth()
    return serve("gyre-echo", *args, device="net_af_xdp0,iface=gyre0", settings=LITTLE_MEMORY)


@pytest.mark.release_only
@pytest.mark.parametrize("driver", ["tap", "pcap", "af_xdp"])
def test_a_server_whose_interface_is_deleted_says_so_and_fails(serve, driver):
    if driver == "af_xdp":
        echo = serve_on_xdp(serve)
    else:
        echo = serve("gyre-echo", device=links.tap() if driver == "tap" else links.pcap_on_veth())
    assert_pings(links.GYRE_IP, 56)
    ip(f"link delete {links.LINUX_DEVICE}")
    echo.expect(DEAD + "it has been removed")
    echo.finish(status=1)


def test_a_tap_device_may_move_to_another_namespace(echo):
    with closing(Namespace()) as other:
        ip(f"link set {links.LINUX_DEVICE} netns {other.path}")
        with other.entered():
            links.add_address(links.LINUX_IP, links.LINUX_DEVICE)
            ip(f"link set {links.LINUX_DEVICE} up")

            # The pings last longer than the interval at which the control thread checks the device.
            run("ping", "-c", 5, "-i", "0.2", "-w", 20, links.GYRE_IP)
        echo.stop()


@pytest.mark.release_only
def test_af_xdp_has_the_nic_let_neighbour_discovery_in(serve):
    echo = serve_on_xdp(serve, "--address", "fd00::12:3456/64")
    assert "33:33:ff:12:34:56" in ip("maddress show dev gyre0")
    echo.stop()
    assert "33:33:ff:12:34:56" not in ip("maddress show dev gyre0")
