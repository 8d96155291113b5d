"""What the guest boots from: QEMU, Debian's kernel, an initramfs, and the host's files."""

import shutil
from pathlib import Path

from support.builds import BUILD_ROOT, Build
from support.commands import Word, run
from vm.wiring import IGB, Hardware

HERE = Path(__file__).parent
KERNEL = BUILD_ROOT / "guest-kernel"
BACKPORTED_QEMU = BUILD_ROOT / "guest-qemu"

# The guest's path to a vfio module with no-IOMMU mode. The module that modprobe loads lacks it.
VFIO_WITH_NOIOMMU = "/lib/modules/noiommu/vfio.ko"

# The modules that the guest needs to mount the host's files and talk to the tests, in load order.
EARLY_MODULES = ("virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev",
                 "virtio_pci", "virtio_console", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p")
DRIVERS = ("bus_pci", "bus_vdev", "mempool_ring", "net_af_xdp", "net_bond", "net_e1000",
           "net_virtio", "net_vmxnet3")

# A guest whose host is busy sees its clocks and timers jump, and must not take that for a fault.
COMMAND_LINE = ("console=ttyS0 quiet panic=-1 intel_iommu=on mitigations=off cryptomgr.notests "
                "no_timer_check tsc=reliable nowatchdog rcupdate.rcu_expedited=1")

# With a thread for each CPU, a guest sometimes freezes on a busy host. QEMU before 8.1 may keep a
# stale translation of code that Linux patches on the other CPU. On QEMU 10, a CPU may stop getting
# its timer's interrupts.
ONE_THREAD = ("-accel", "tcg,thread=single")


def _make_initramfs(scratch: Path) -> Path:
    tree = scratch / "initramfs"
    for folder in ("early", "drivers"):
        (tree / folder).mkdir(parents=True)
    for source in (Path("/bin/busybox"), HERE / "init", HERE / "agent.py"):
        shutil.copy(source, tree)
    for index, name in enumerate(EARLY_MODULES):
        shutil.copy(next(KERNEL.rglob(f"{name}.ko")), tree / f"early/{index:02}-{name}.ko")
    for name in DRIVERS:
        for library in Path("/usr/lib/x86_64-linux-gnu/dpdk").glob(f"pmds-*/librte_{name}.so*"):
            shutil.copy(library, tree / "drivers", follow_symlinks=False)
    run("sh", "-c", "find . | busybox cpio -o -H newc -R 0:0 >../initramfs.cpio", cwd=tree)
    return scratch / "initramfs.cpio"


def qemu_command(hardware: Hardware) -> list[Word]:
    """Debian 12's own QEMU has no igb, so a guest with one needs the QEMU from the backports."""
    if IGB not in hardware.nics:
        return ["qemu-system-x86_64", *ONE_THREAD]
    usr = BACKPORTED_QEMU / "usr"
    assert usr.is_dir(), f"{BACKPORTED_QEMU} is missing; scripts/guest-qemu downloads it"
    return [usr / "bin/qemu-system-x86_64", *ONE_THREAD, "-L", usr / "share/qemu",
            "-L", usr / "share/seabios"]


def boot_options(scratch: Path) -> list[Word]:
    assert KERNEL.is_dir(), f"{KERNEL} is missing; scripts/guest-kernel downloads it"
    options: list[Word] = ["-kernel", KERNEL / "boot/vmlinux", "-initrd", _make_initramfs(scratch),
                           "-append", COMMAND_LINE]
    shares = {"usr": "/usr", "build": Build("release").root, "lib/modules": KERNEL / "lib/modules"}
    for index, (tag, path) in enumerate(shares.items()):
        escaped = str(path).replace(",", ",,")
        options += ["-fsdev", f"local,id=share{index},path={escaped},security_model=none,"
                    "readonly=on,multidevs=remap",
                    "-device", f"virtio-9p-pci,fsdev=share{index},mount_tag={tag}"]
    return options
