"""gyre@httpd under systemd in the guest, set up from the files that Gyre ships."""

import configparser
import io
import re
import shlex
import subprocess
from typing import Mapping, Optional

from support.builds import SOURCE_ROOT
from support.links import GYRE_IP, with_prefix
from vm.checks import SETTINGS
from vm.guest import Guest, GuestProcess, program
from vm.wiring import Nic

FILES = SOURCE_ROOT / "drivers-cfg"
UNIT_TEXT = (FILES / "gyre@.service").read_text()
NAME = "gyre@httpd"
UNITS = "/tmp/units"
LOG = "/tmp/unit.log"


def advised_lines(topic: str, nic: Nic) -> str:
    """Returns the lines that the unit's opening comment advises for a topic, for this NIC."""
    [lines] = re.findall(rf"{re.escape(topic)}.*\n(?:# \S.*\n)*((?:#   .*\n)+)", UNIT_TEXT)
    return re.sub(r"0000:\S+", nic.pci, lines.replace("#   ", ""))


def _edited(profile: str, settings: Mapping[str, object]) -> str:
    config, text = configparser.ConfigParser(), io.StringIO()
    config.read_string((FILES / f"{profile}.conf").read_text())
    for name, value in settings.items():
        section, key = name.split(".")
        config.read_dict({section: {key: str(value)}})
    config.write(text)
    return text.getvalue()


class Unit:
    """Runs systemd as the first process of a PID namespace, with no other service."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._nic: Optional[Nic] = None
        self._write(f"{UNITS}/gyre@.service", UNIT_TEXT)
        unshare = ("unshare", "--pid", "--kill-child", "--mount-proc")
        self._manager = GuestProcess(guest, *unshare, "sh", "-ec", f"""
            mount -t tmpfs bin /usr/local/bin
            ln -s {program("gyre-httpd")} {program("gyre-ctl")} /usr/local/bin
            mkdir -p /var/tmp
            cd {UNITS}
            cp /usr/lib/systemd/system/modprobe@.service .
            for name in default basic sysinit; do echo [Unit] >$name.target; done
            export container=test SYSTEMD_UNIT_PATH={UNITS} SYSTEMD_GENERATOR_PATH={UNITS}
            exec /usr/lib/systemd/systemd --log-target=kmsg""")
        self._pid = guest.shell("until [ -S /run/systemd/private ]; do sleep 0.2; done; "
                                "pidof -s systemd")

    def close(self) -> None:
        """Stops the service and systemd, and gives the NIC back to the kernel."""
        try:
            self._systemctl("stop", NAME)
            print(self._guest.shell(f"dmesg | tail -n 20; cat {LOG} || true"))
        finally:
            self._manager.kill()
            self._guest.shell(f"rm -rf /run/systemd {UNITS} {LOG}")
        if self._nic:
            self._guest.run("gyre-ctl", "unbind", self._nic.pci)
            assert self._guest.driver(self._nic) == self._nic.driver

    def start(self, nic: Nic, profile: str, settings: Mapping[str, object], drop_in: str,
              status: int = 0) -> None:
        """Writes the configuration file and a drop-in, starts the unit and checks the status."""
        self._nic = nic
        self._write("/etc/gyre/httpd.conf", _edited(profile, {
            **SETTINGS, "device.name": nic.pci, "net.address": with_prefix(GYRE_IP), **settings}))
        self._write(f"{UNITS}/{NAME}.service.d/override.conf",
                    f"[Service]\n{drop_in}StandardOutput=truncate:{LOG}\nTimeoutSec=infinity\n"
                    "Restart=no\n")
        self._systemctl("daemon-reload")
        self._systemctl("start", NAME, status=status)

    def reload(self, added_text: str, status: int = 0) -> None:
        """Appends to the configuration file, reloads the unit and checks the status."""
        self._guest.shell(f"printf %s {shlex.quote(added_text)} >>/etc/gyre/httpd.conf")
        self._systemctl("reload", NAME, status=status)

    def stop(self) -> None:
        """Stops the service, which must exit cleanly and have logged only that it was ready."""
        self._systemctl("stop", NAME)
        assert self._systemctl("show", "--property=Result", NAME).stdout == "Result=success\n"
        assert self._guest.shell(f"grep -v -e '^gyre: ready' -e ' share ' {LOG} || true") == ""

    def log(self) -> str:
        """What the service has said since it last started."""
        return self._guest.shell(f"cat {LOG}")

    def assert_is_confined(self, capabilities: int) -> None:
        status = self._guest.shell("cat /proc/$(pidof gyre-httpd)/status")
        for line in (r"Uid:\s1000\s", rf"CapPrm:\s{capabilities:016x}$",
                     rf"CapBnd:\s{capabilities:016x}$", r"Seccomp:\s2$"):
            assert re.search(f"(?m)^{line}", status), status

    def _systemctl(self, *args: str, status: int = 0) -> "subprocess.CompletedProcess[str]":
        return self._guest.run("nsenter", "-t", self._pid, "-m", "-p", "systemctl", *args,
                               status=status)

    def _write(self, path: str, text: str) -> None:
        self._guest.shell(f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} >{path}")
