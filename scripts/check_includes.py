"""Checks the layering: what each folder may include, and who may touch TCP's state."""

import re
import sys
from pathlib import Path, PurePosixPath
from typing import Iterator, Optional

# Each of these folders may include itself, those before it, and the public headers.
LAYERS = ["base", "machine", "mem", "wire", "tcp", "net", "port", "steer", "kernel", "jobs",
          "mail", "tls", "stream", "udp", "task", "config", "observe", "worker", "resolve",
          "replay", "control", "testkit"]
# These folders may not include some of the folders that come before them.
UNKNOWN_TO = {"port": ["tcp", "net"],
              "jobs": ["wire", "tcp", "net", "port", "steer", "kernel"],
              "mail": ["wire", "tcp", "net", "port", "kernel", "jobs"], "udp": ["stream"]}
# gyre-ctl, alone among the programs, may include these. It runs where DPDK is missing, so they
# include nothing of DPDK's, and nothing of the library's but each other.
SHARED_WITH_CTL = ("machine/", "control/ctl/protocol.h")
# These use the public headers alone, as a program does.
PROTOCOLS = ["frame", "http", "websocket"]
FOLDERS = [*LAYERS, *PROTOCOLS, "include"]

# Above lib/net, only the stream layer's interface and the read-only dump may use TCP's state.
MAY_TOUCH_TCB = ["lib/tcp/", "lib/net/", "lib/stream/stream.h", "lib/observe/dump.c"]

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
TCB = re.compile(r"(\.|->|struct )tcb\b")


def violation(source: PurePosixPath, header: str, quoted: bool) -> Optional[str]:
    """Returns why source, a path from the top of the tree, may not include header, or None."""
    parts = PurePosixPath(header).parts
    target = parts[0] if len(parts) > 1 and parts[0] in FOLDERS else None
    if not quoted and header.startswith("net/") and Path("/usr/include", header).exists():
        target = None  # the C library has a net/ too
    folder = source.parts[1] if source.parts[0] == "lib" else "app"

    if ".." in parts:
        return "a path with .. hides its layer"
    if folder not in [*FOLDERS, "app"]:
        return f"lib/{folder} is not one of the layers"
    if source.is_relative_to("app/ctl") and header.startswith(SHARED_WITH_CTL):
        return None
    if str(source).removeprefix("lib/").startswith(SHARED_WITH_CTL):
        if header.startswith("rte_") or (target and not header.startswith(SHARED_WITH_CTL)):
            return "gyre-ctl shares this file, so it must do without DPDK and the other layers"
    if folder in LAYERS:
        allowed = [layer for layer in LAYERS[:LAYERS.index(folder) + 1]
                   if layer not in UNKNOWN_TO.get(folder, [])]
        if target and target not in allowed:
            return f"{folder} may include only {', '.join(allowed)} and the public headers"
    elif header.startswith("rte_") or (target and target != folder):
        return f"{folder} may use only the public headers"
    if source.is_relative_to("lib/http/parser") and header.startswith("http/server/"):
        return "the HTTP parser may not know the server"
    if source.is_relative_to("lib/http/client") and header.startswith("http/server/"):
        return "the HTTP client may not know the server"
    if quoted and not target and folder != "app":
        return 'write "folder/name.h", or <gyre/name.h> for a public header'
    return None


def findings(root: Path) -> Iterator[str]:
    for path in sorted([*root.glob("lib/*/**/*.[ch]"), *root.glob("app/**/*.[ch]")]):
        source = PurePosixPath(path.relative_to(root))
        may_touch_tcb = str(source).startswith(tuple(MAY_TOUCH_TCB))
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (reason := violation(source, match[2], quoted=match[1] == '"')):
                yield f"{source}:{number}: {match[2]}: {reason}"
            if TCB.search(line) and not may_touch_tcb:
                yield f"{source}:{number}: reach TCP's state through stream/stream.h"


if __name__ == "__main__":
    sys.exit("\n".join(findings(Path(sys.argv[1]))) or 0)
