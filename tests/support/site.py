"""A folder of files for gyre-httpd --root, and asking for them."""

import fcntl
import os
import random
import re
import select
import threading
import time
from pathlib import Path
from typing import Callable

from support.cache import assert_same
from support.commands import run
from support.http_client import Client, Response
from support.service import LITTLE_MEMORY, Service
from support.streams import in_parallel
from support.wait import PATIENCE_S, wait_until

MIB = 1 << 20
SETTINGS = {key: value for key, value in LITTLE_MEMORY.items()
            if key not in ("memory.application", "memory.shared_buffers")}
SETTINGS |= {"httpd.cache_size": "16MiB", "httpd.max_partial_requests": 256}


def prose(size: int) -> bytes:
    """Text that compresses to about half, and does not repeat."""
    return random.Random(size).randbytes(size // 2).hex().encode()


# These cover each way that a file is sent: at once, in pieces from the cache, and from the disk.
FILES = {
    "/index.html": b"<h1>Home</h1>" * 40,
    "/empty.txt": b"",
    "/docs/index.html": b"<h1>Docs</h1>",
    "/bare/a b%?é.CSS": prose(1024),
    "/app.js": prose(300_000),
    "/photo.jpg": random.Random(1).randbytes(MIB),
    "/film.mp4": random.Random(2).randbytes(MIB + 70_001),
}


def write_old_file(path: Path, content: bytes) -> None:
    """gyre-httpd asks the disk about a file for each request, unless it was written a while ago."""
    path.write_bytes(content)
    os.utime(path, (time.time() - 60,) * 2)


def write_site(root: Path) -> Path:
    for name, content in FILES.items():
        path = root / name[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        write_old_file(path, content)
    return root


def request(target: str, *fields: str, method: str = "GET", host: str = "a") -> bytes:
    return "\r\n".join([f"{method} {target} HTTP/1.1", f"Host: {host}", *fields, "", ""]).encode()


def get(client: Client, target: str, *fields: str, method: str = "GET",
        host: str = "a") -> Response:
    client.send(request(target, *fields, method=method, host=host))
    response = client.read_head()
    if method != "HEAD" and response.status != 304:
        response.body = client.read_body(response)
    return response


def start_download(httpd: Service, target: str, *fields: str) -> tuple[Client, Response]:
    """Reads only the head, so that Linux's receive buffer stays too small for the body."""
    client = Client(httpd)
    client.send(request(target, *fields))
    return client, client.read_head()


def make_short_fifo(fifo: Path) -> int:
    """Returns the end to read from."""
    os.mkfifo(fifo)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    return reader


def stall_the_log(client: Client, reader: int) -> None:
    """Overfills a short FIFO with 10 lines. A blocking pool of one thread then opens no file."""
    client.send(request("/." + "a" * 1000) * 10)
    assert {client.read().status for _ in range(10)} == {404}
    assert select.select([reader], [], [], PATIENCE_S)[0]


def open_files(httpd: Service, below: Path) -> int:
    """A descriptor may be closed while it is being listed, so ls is allowed to fail."""
    return run("ls", "-l", f"/proc/{httpd.pid}/fd", status=None).stdout.count(str(below))


def bytes_read_by_pool(httpd: Service) -> int:
    return sum(int(re.findall(r"rchar: (\d+)", (task / "io").read_text())[0])
               for task in Path(f"/proc/{httpd.pid}/task").iterdir()
               if "blocking" in (task / "comm").read_text())


def assert_downloads_outlast(httpd: Service, upset: Callable[[], None], times: int) -> None:
    """Calls upset() repeatedly while clients download files, and checks every byte they get."""
    downloads = [0] * 6
    is_over = threading.Event()

    def download(index: int) -> None:
        client = Client(httpd)
        while not is_over.is_set():
            name = ("/app.js", "/photo.jpg", "/film.mp4")[(index + downloads[index]) % 3]
            assert_same(get(client, name).body, FILES[name])
            downloads[index] += 1

    def wait_for_progress() -> None:
        before = downloads.copy()
        wait_until(lambda: all(now > then + 1 for now, then in zip(downloads, before)),
                   "every client to finish another download")

    def disturb() -> None:
        try:
            for _ in range(times):
                wait_for_progress()
                upset()
            wait_for_progress()
        finally:
            is_over.set()

    in_parallel(len(downloads) + 1, lambda i: download(i) if i < len(downloads) else disturb())
