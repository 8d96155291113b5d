"""A NIC that is taken out of the running guest, as a cloud detaches an interface."""

import pytest

from support.streams import assert_echoes
from vm.guest import DEADLINE_S
from vm.wiring import PLUGGABLE

pytestmark = pytest.mark.deadline(DEADLINE_S)


def test_a_server_says_that_its_nic_has_gone_and_lets_the_kernel_remove_it(guest, serve):
    guest.plug(PLUGGABLE)
    guest.run("gyre-ctl", "bind", PLUGGABLE.pci)
    echo = serve("gyre-echo", "--workers", 2, device=PLUGGABLE.pci,
                 settings={"device.idle": "sleep"})
    assert_echoes(echo.connect(), b"hello")

    # vfio holds the removal up for as long as a process has the NIC open.
    guest.unplug(PLUGGABLE)
    echo.expect("^gyre: the device is dead, so the service stops: it has been removed$")
    echo.finish(status=1)
