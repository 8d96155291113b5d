"""Restarting each emulated NIC in place, through its real driver."""

import signal

import pytest

from support.datagrams import assert_pings
from support.links import IPV6
from support.namespace import ip
from support.nic import RESTARTED, RESTARTING
from support.streams import assert_echoes, assert_echoes_to_the_end, in_parallel
from vm.checks import BULK, WITH_IPV6, assert_nothing_was_damaged
from vm.guest import DEADLINE_S, program
from vm.wiring import E1000E, IGB, VIRTIO, VMXNET3

pytestmark = pytest.mark.deadline(DEADLINE_S)


@pytest.mark.parametrize("idle", ["poll", "sleep"])
@pytest.mark.parametrize("nic", [E1000E, IGB, VIRTIO, VMXNET3], ids=lambda nic: nic.name)
def test_connections_outlive_a_restart_with_every_byte(bind, serve, nic, idle):
    echo = serve("gyre-echo", "--workers", 2, *WITH_IPV6, "--eal",
                 f"-d {program('libask-for-reset.so')}", device=bind(nic), verbose=True,
                 settings={"device.idle": idle})
    busy, quiet = echo.connect(), [echo.connect() for _ in range(8)]
    assert_echoes(busy, b"before")
    in_parallel(2, lambda side: assert_echoes_to_the_end(busy, 2 * BULK) if side
                else echo.signal(signal.SIGUSR2))
    echo.expect(RESTARTING + "it asks for a reset")
    echo.expect(RESTARTED)

    for sock in quiet:
        assert_echoes(sock, b"after")
    ip("neighbour flush all")
    assert_pings(IPV6.gyre, 56)
    assert_nothing_was_damaged(echo)
    assert echo.log.count("restarting the device") == 1
