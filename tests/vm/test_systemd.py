"""gyre@.service under systemd, as docs/deploy.md sets it up, with each NIC's profile."""

from contextlib import closing

import pytest

from support.commands import curl
from support.links import GYRE_IP
from vm.checks import NO_OFFLOADS, Wire, assert_httpd_echoes_bulk
from vm.guest import DEADLINE_S
from vm.unit import advised_lines
from vm.wiring import E1000E, VIRTIO, VMXNET3

pytestmark = pytest.mark.deadline(DEADLINE_S)

PROFILES = {E1000E: "e1000", VIRTIO: "virtio", VMXNET3: "vmxnet3"}


@pytest.mark.parametrize("nic", PROFILES, ids=lambda nic: nic.name)
def test_the_unit_binds_and_serves_without_privilege_or_offloads(guest, unit, nic, tmp_path):
    guest.shell("modprobe -r vfio-pci vfio_iommu_type1")
    unit.start(nic, PROFILES[nic], {**NO_OFFLOADS, "httpd.demo": "yes", "service.workers": 2},
               advised_lines("To bind the NIC", nic))
    assert "offloads=none, 2 workers" in unit.log()
    unit.assert_is_confined(capabilities=0)
    with closing(Wire(nic)) as wire:
        assert curl(f"http://{GYRE_IP}/plaintext") == "Hello, World!"
        assert_httpd_echoes_bulk(f"http://{GYRE_IP}", tmp_path)
        assert wire.frames() and not wire.has_oversize_frame()
    unit.stop()


def test_a_reload_of_the_unit_fails_if_the_file_is_refused(unit):
    unit.start(VIRTIO, "virtio", {"httpd.demo": "yes"}, advised_lines("To bind the NIC", VIRTIO))
    unit.reload("# a comment\n")
    unit.reload("[no_such_section]\nkey = 1\n", status=1)
    assert curl(f"http://{GYRE_IP}/plaintext") == "Hello, World!"
