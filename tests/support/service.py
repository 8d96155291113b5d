"""A running Gyre program, and the checks that every one must pass when it ends."""

import re
import signal
import socket
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Mapping, Optional, Sequence

from support.commands import Word
from support.links import GYRE_IP, endpoint, with_prefix
from support.process import Process
from support.wait import PATIENCE_S

DEFAULT_PORTS = {"gyre-cache": 11211, "gyre-echo": 7, "gyre-httpd": 80}

# Settings with which a program of several workers starts much sooner.
LITTLE_MEMORY = {
    "tcp.max_connections": 1024, "tcp.max_time_wait": 1024, "tcp.send_buffer": "256KiB",
    "tcp.receive_buffer": "256KiB", "memory.receive_packets": 1024, "memory.send_packets": 2048,
    "memory.message_buffers": "8MiB", "memory.shared_buffers": "8MiB", "memory.application": "1MiB",
    "memory.replies": 64, "memory.timers": 1024, "memory.mail": 128}

READY = r"^gyre: ready"
CPU_NOTE = r"^gyre: .* share \d+ CPU"
# A test that saturates a service may cause these, if the machine is slow enough.
WAIT_NOTE = r"^gyre: worker \d+ .* work waiting for "
CUT_NOTE = r"^gyre: .* cut the drain short"
# A test's own flags may override those of its fixture.
OVERRIDE_NOTE = r"^gyre: \S+ is given more than once: "
DEFECT = r"not returned(?!;)|Sanitizer|runtime error:"


class Service(Process):
    def __init__(self, program: Path, args: Sequence[Word], device: str, address: str = GYRE_IP,
                 port: Optional[int] = None, settings: Optional[Mapping[str, object]] = None,
                 env: Optional[Mapping[str, Word]] = None, verbose: bool = False,
                 mode: Optional[str] = None, wrapper: Sequence[Word] = ()) -> None:
        """settings become --set flags. verbose makes counters() and drops() available.

        wrapper is a command that runs the program in its own process, such as valgrind.
        """
        self.name = program.name
        self.address = address.partition("/")[0]
        self.port = DEFAULT_PORTS.get(program.name, 0) if port is None else port
        self.finished = False
        self._verbose = verbose
        self._allowed = [READY, CPU_NOTE, WAIT_NOTE, CUT_NOTE, OVERRIDE_NOTE]
        self._sockets: list[socket.socket] = []
        # pytest's tmp_path is too long to hold a Unix socket's name.
        self._runtime = tempfile.TemporaryDirectory(prefix="gyre-")

        flags: list[Word] = ["--device", device, "--address", with_prefix(address)]
        if port:
            flags += ["--port", port]
        if verbose:
            flags += ["--set", "service.verbose=yes"]
        for key, value in (settings or {}).items():
            flags += ["--set", f"{key}={value}"]
        self.has_ipv6 = any("fd00:" in str(word) for word in (*flags, *args))
        variables: dict[str, Word] = {"RUNTIME_DIRECTORY": self._runtime.name, **(env or {})}
        super().__init__("env", *(f"{name}={value}" for name, value in variables.items()),
                         *wrapper, program, *([mode] if mode else []), *flags, *args)

    def url(self, path: str = "/") -> str:
        return f"http://{endpoint(self.address, self.port)}{path}"

    def connect(self) -> socket.socket:
        """A TCP connection without Nagle's delay. stop() does not close it; the test's end does."""
        sock = socket.create_connection((self.address, self.port), PATIENCE_S)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets.append(sock)
        return sock

    def close_connections(self) -> None:
        while self._sockets:
            self._sockets.pop().close()

    def allow(self, pattern: str) -> None:
        """Permits log lines that match the pattern, without waiting for one."""
        self._allowed.append(pattern)

    def expect(self, pattern: str) -> str:
        """Waits for a message. Any message that no test expects is a failure."""
        self._allowed.append(pattern)
        return self.wait_for_line(pattern)

    def threads(self, prefix: str) -> dict[int, str]:
        """Maps thread ids to names, for the names with this prefix. At least one must match."""
        names = {int(task.name): (task / "comm").read_text().strip()
                 for task in Path(f"/proc/{self.pid}/task").iterdir()}
        found = {tid: name for tid, name in names.items() if name.startswith(prefix)}
        assert found, f"no {prefix} among {names}"
        return found

    def open_files(self) -> dict[str, Path]:
        """Maps what is open to its link in /proc. A descriptor may close while they are listed."""
        found = {}
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                found[str(link.readlink())] = link
        return found

    def stop(self, number: int = signal.SIGTERM) -> None:
        self.signal(number)
        self.finish()

    def finish(self, status: int = 0, timeout_s: Optional[float] = None) -> None:
        """Waits for the exit, and fails on a leak, a sanitizer's report or an unexpected line."""
        self.finished = True
        actual = self.wait(timeout_s)
        assert not re.search(DEFECT, self.log), f"{self.name} has a defect:\n{self.log}"
        assert actual == status, f"{self.name} exited with {actual}:\n{self.log}\n{self.output}"
        if status == 0 and not self._verbose:
            allowed = "|".join(self._allowed)
            unexpected = [line for line in self.lines if not re.search(allowed, line)]
            assert not unexpected, f"{self.name} should have been quiet:\n{self.log}"

    def end(self) -> None:
        """At the end of a test: stops it with every check, and prints what it said."""
        self.close_connections()
        try:
            if not self.finished:
                self.stop()
        finally:
            self.kill()
            print(f"{self.name} said:\n{self.log}\n{self.output}")

    def kill(self) -> None:
        super().kill()
        self._runtime.cleanup()

    def counters(self) -> "Counter[str]":
        return self._totals("counter")

    def drops(self) -> "Counter[str]":
        return self._totals("drop")

    def _totals(self, kind: str) -> "Counter[str]":
        assert self._verbose and self.finished, "a verbose service prints its counters at exit"
        totals: Counter[str] = Counter()
        for name, value in re.findall(rf"^gyre: {kind} (\S+) (\d+)$", self.log, re.MULTILINE):
            totals[name] += int(value)
        return totals
