"""A machine with one link, which Gyre shares with Linux. The test's namespace is the other end."""

import socket
from typing import Any, Callable, Mapping, Optional

from support import links
from support.commands import Word, run
from support.links import FAMILIES, IPV4, IPV6, LINUX_DEVICE
from support.namespace import Namespace, ip
from support.service import LITTLE_MEMORY, Service
from support.wait import PATIENCE_S, wait_until

# The machine's interface: the veth under AF_XDP, or else kernel.tap.
INTERFACE = "eth0"
XDP = f"net_af_xdp0,iface={INTERFACE}"

# Linux's addresses on the machine, when it does not share Gyre's.
MACHINE_IP = {IPV4: "198.18.0.3", IPV6: "fd00::3"}
SHARED_IP = {family: family.gyre for family in FAMILIES}


class Machine(Namespace):
    def __init__(self, serve: Callable[..., Service], has_tap: bool) -> None:
        super().__init__()
        self.has_tap, self._serve = has_tap, serve
        if has_tap:
            self.ip(f"tuntap add {INTERFACE} mode tap")
            return
        ip(f"link add {LINUX_DEVICE} up type veth peer name {INTERFACE} netns {self.path}")
        run("ethtool", "-K", LINUX_DEVICE, "tx", "off")
        with self.entered():
            links.bring_up(INTERFACE)
        self._set_up_other_end()

    def ip(self, words: str) -> str:
        with self.entered():
            return ip(words)

    @staticmethod
    def _set_up_other_end() -> None:
        ip(f"link set {LINUX_DEVICE} txqueuelen 10000 up")
        for family in FAMILIES:
            links.add_address(family.linux, LINUX_DEVICE)
        wait_until(links.hears_solicitations, "IPv6")

    def give_linux(self, addresses: Mapping[links.Family, str]) -> None:
        with self.entered():
            for address in addresses.values():
                links.add_address(address, INTERFACE)

    def serve(self, program: str, *args: Word, settings: Optional[Mapping[str, object]] = None,
              xdp: str = XDP, **options: Any) -> Service:
        """Starts a program with Gyre's usual addresses in both IP versions."""
        keys = {**LITTLE_MEMORY, **({"kernel.tap": INTERFACE} if self.has_tap else {}),
                **(settings or {})}
        device = f"net_tap1,iface={LINUX_DEVICE}" if self.has_tap else xdp
        with open("/proc/thread-self/ns/net") as home, self.entered():
            server = self._serve(program, "--address", links.with_prefix(IPV6.gyre), *args,
                                 device=device, settings=keys, verbose=True, **options)
            if self.has_tap:
                run("ip", "link", "set", LINUX_DEVICE, "netns", f"/proc/self/fd/{home.fileno()}",
                    pass_fds=[home.fileno()])
                wait_until(lambda: links.hears_solicitations(INTERFACE), "IPv6")
        if self.has_tap:
            self._set_up_other_end()
        return server

    def datagram_socket(self, family: links.Family, port: int) -> socket.socket:
        with self.entered():
            sock = socket.socket(family.domain, socket.SOCK_DGRAM)
        if family == IPV6:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        sock.settimeout(PATIENCE_S)
        sock.bind(("", port))
        return sock
