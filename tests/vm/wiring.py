"""The guest's NICs, and what each is plugged into.

    BRIDGED ── a TAP each ── bridge ── veth ── linux0, the test's end
    MEMBERS[i] ── a hub ── PARTNERS[i]
"""

from dataclasses import dataclass

from support.commands import Word, run
from support.links import FAMILIES, LINUX_DEVICE, add_address, bring_up
from support.namespace import ip, sysctl


@dataclass(frozen=True)
class Nic:
    name: str  # for QEMU, and of its TAP
    slot: int
    driver: str = "virtio-pci"  # the kernel's
    queues: int = 1  # of its TAP
    bus: int = 0  # any other is behind a PCI Express root port, and then that is in the slot

    @property
    def pci(self) -> str:
        return f"0000:{self.bus:02x}:00.0" if self.bus else f"0000:00:{self.slot:02x}.0"

    @property
    def mac(self) -> str:
        return f"02:00:00:00:00:{self.slot:02x}"


class VirtualFunction(Nic):
    """The first of an igb's, with that NIC's name, slot and bus. It shares the TAP."""

    @property
    def pci(self) -> str:
        return f"0000:{self.bus:02x}:10.0"

    @property
    def mac(self) -> str:
        return f"02:00:00:00:01:{self.slot:02x}"


E1000E = Nic("e1000e", 0x10, driver="e1000e")
VIRTIO = Nic("virtio", 0x11, queues=2)
KERNEL = Nic("kernel", 0x12)  # stays with the guest's kernel, which has KERNEL_IP on it
SPARE = Nic("spare", 0x13, queues=2)
MEMBERS = (Nic("member0", 0x14), Nic("member1", 0x15))
PARTNERS = (Nic("partner0", 0x16), Nic("partner1", 0x17))
VMXNET3 = Nic("vmxnet3", 0x18, driver="vmxnet3")
# The firmware numbers the buses in the order of their slots.
IGB = Nic("igb", 0x19, driver="igb", bus=1)
IGB_VF = VirtualFunction(IGB.name, IGB.slot, driver="igbvf", bus=IGB.bus)
PLUGGABLE = Nic("pluggable", 0x1a, driver="igb", bus=2)  # absent until a test plugs it in

KERNEL_IP = "198.18.0.3"
BRIDGED = (E1000E, VIRTIO, KERNEL, SPARE, VMXNET3, IGB, PLUGGABLE)


def build_network() -> None:
    """In the current namespace."""
    ip("link add switch type bridge mcast_snooping 0")
    ip(f"link add {LINUX_DEVICE} type veth peer name uplink")
    for nic in BRIDGED:
        ip(f"tuntap add {nic.name} mode tap vnet_hdr {'multi_queue' if nic.queues > 1 else ''}")
    for device in ("uplink", *(nic.name for nic in BRIDGED)):
        sysctl(f"ipv6.conf.{device}.disable_ipv6", 1)
        ip(f"link set {device} master switch up")
    sysctl("ipv6.conf.switch.disable_ipv6", 1)
    sysctl("ipv4.conf.switch.arp_ignore", 1)
    ip("link set switch up")
    for family in FAMILIES:
        add_address(family.linux, LINUX_DEVICE)
        sysctl(f"{family.name}.neigh.{LINUX_DEVICE}.mcast_solicit", 60)

    # QEMU leaves checksums and segmentation to the host, which would trust them undone. So they
    # are done here, from what the guest asked for, and checked at the veth's other end.
    run("ethtool", "-K", "uplink", "tx", "off")
    bring_up(LINUX_DEVICE, "uplink")


def device_text(nic: Nic) -> str:
    """As QEMU's -device takes it."""
    place = f"bus={nic.name}-port" if nic.bus else f"addr={nic.slot:x}"
    common = f"id={nic.name},netdev={nic.name}-wire,{place},mac={nic.mac},romfile="
    if nic.driver != "virtio-pci":
        return f"{nic.driver},{common}"
    # LACP needs to be told a speed.
    virtio = (f"virtio-net-pci,{common},disable-legacy=on,iommu_platform=on,ats=on,speed=1000,"
              "duplex=full")
    return f"{virtio},mq=on,rss=on,vectors={2 * nic.queues + 2}" if nic.queues > 1 else virtio


def network_options() -> list[Word]:
    options: list[Word] = []
    for nic in BRIDGED:
        queues = f",queues={nic.queues}" if nic.queues > 1 else ""
        options += ["-netdev",
                    f"tap,id={nic.name}-wire,ifname={nic.name},script=no,downscript=no{queues}"]
    for hub, ends in enumerate(zip(MEMBERS, PARTNERS)):
        for nic in ends:
            options += ["-netdev", f"hubport,id={nic.name}-wire,hubid={hub}"]
    for nic in (*BRIDGED, *MEMBERS, *PARTNERS):
        if nic.bus:
            options += ["-device",
                        f"pcie-root-port,id={nic.name}-port,addr={nic.slot:x},chassis={nic.bus}"]
        if nic != PLUGGABLE:
            options += ["-device", device_text(nic)]
    return options
