"""Three servers behind each balancer of docs/deploy.md, replaced in turn under load.

The balancers' configuration and the commands are taken from that page.
"""

import random
import re
import signal
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse

import pytest

from support import links
from support.builds import SOURCE_ROOT
from support.commands import run
from support.ctl import Ctl
from support.namespace import ip
from support.process import Process
from support.router import ROUTER_IP, host_behind_router
from support.site import MIB, SETTINGS, write_old_file
from support.wait import PATIENCE_S, wait_until

pytestmark = [pytest.mark.release_only, pytest.mark.deadline(400)]

PAGE = (SOURCE_ROOT / "docs/deploy.md").read_text()
SERVERS = (11, 12, 13)
SERVICE_IP = "198.19.100.1"
LINK = "eth1"

# Flags for wrk.
KEEP_ALIVE = ["--connections", 24]
RECONNECTING = ["--connections", 2, "--header", "Connection: close"]

# At this pace a download takes 13 s. It is far larger than the buffers on its way.
FILM = random.Random(1).randbytes(32 * MIB)
PIECE_BYTES, PIECE_PAUSE_S = 64 << 10, 0.025


def recipe(language, text):
    """Returns the page's one block of code in that language which contains the text."""
    [block] = [block for block in re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)
               if text in block]
    return block


def shell(script):
    run("sh", "-ec", script, timeout=4 * PATIENCE_S)


class Farm:
    """The servers, on one link. Each file of a server starts with its number."""

    def __init__(self, serve, build, folder):
        self._serve, self._ctl, self._folder = serve, Ctl(build), folder
        self._servers = {}
        ip(f"link add {LINK} address 02:00:00:00:00:01 up type bridge")
        links.add_address(links.LINUX_IP, LINK)
        for number in SERVERS:
            ip(f"tuntap add tap{number} mode tap multi_queue")
            ip(f"link set tap{number} master {LINK}")
            ip(f"address add 198.19.1.{number}/32 dev lo")
            (root := folder / str(number)).mkdir()
            write_old_file(root / "index.html", b"%d" % number)
            write_old_file(root / "film.mp4", b"%d" % number + FILM)
            self._start(number)

    def _start(self, number):
        # The stop's own drain is too short to save a download, so the recipe has to.
        server = self._servers[number] = self._serve(
            "gyre-httpd", "--root", self._folder / str(number), "--gateway", links.LINUX_IP,
            device=f"net_tap0,iface=tap{number},mac=02:00:00:00:00:{number}",
            address=f"198.18.0.{number}/24,{SERVICE_IP}/32",
            settings={**SETTINGS, "metrics.listen": f"198.19.1.{number}:9100",
                      "service.drain_timeout": "100ms"})
        server.allow("^gyre: gyre-ctl began a drain")
        wait_until(lambda: "state forwarding" in ip(f"-details link show tap{number}"), "the link")

    def ctl(self, number, *args):
        run(self._ctl.path, *args, "--pid", self._servers[number].pid)

    def restart(self, number):
        self._servers[number].stop()
        assert "cut the drain short" not in self._servers[number].log
        self._start(number)

    def replace(self, number):
        self.ctl(number, *re.match(r"gyre-ctl ([^#]+)", recipe("sh", "gyre-ctl drain"))[1].split())
        self.restart(number)


class Clients:
    """Clients on another host. None of them retries, so any failure fails the test."""

    def __init__(self, host, address):
        self._host, self._address = host, address

    @contextmanager
    def _connection(self):
        with closing(HTTPConnection(self._address, timeout=PATIENCE_S)) as connection:
            with self._host.entered():
                connection.connect()
            yield connection

    @staticmethod
    def _get(connection, path):
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200
        return response

    def ask_who_answers(self):
        with self._connection() as connection:
            return int(self._get(connection, "/").read())

    def _keep_alive(self, done):
        """Pauses between requests, and connects again only when it is told to."""
        while not done.is_set():
            with self._connection() as connection:
                while connection.sock and not done.wait(0.3):
                    assert int(self._get(connection, "/").read()) in SERVERS

    def _come_and_go(self, done):
        while not done.wait(0.1):
            assert self.ask_who_answers() in SERVERS

    @contextmanager
    def load(self, *wrk_flags):
        """Runs wrk once for each list of flags, beside clients that take their time."""
        done = threading.Event()
        with self._host.entered():
            wrks = [Process("wrk", "--threads", 1, "--duration", "1h", "--timeout", "30s", *flags,
                            f"http://{self._address}/") for flags in wrk_flags]
        with ThreadPoolExecutor(8) as pool:
            others = [pool.submit(client, done)
                      for client in [self._come_and_go] + [self._keep_alive] * 6]
            try:
                yield
            finally:
                done.set()
                for wrk in wrks:
                    wrk.signal(signal.SIGINT)
                    wrk.wait()
                    print(wrk.output)
        for other in others:
            other.result()
        for wrk in wrks:
            assert re.search(r"[1-9]\d* requests in", wrk.output)
            assert not re.search("Socket errors|Non-2xx", wrk.output), wrk.output

    def _download(self, number, has_begun):
        while True:
            with self._connection() as connection:
                response = self._get(connection, "/film.mp4")
                if int(response.read(2)) != number:
                    continue
                has_begun.set()
                body = bytearray()
                while piece := response.read(PIECE_BYTES):
                    body += piece
                    time.sleep(PIECE_PAUSE_S)
                return body == FILM

    @contextmanager
    def downloading_from(self, number):
        """The servers are alike and a download is slow, so only the first server gets one."""
        if number != SERVERS[0]:
            yield
            return
        has_begun = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            is_whole = pool.submit(self._download, number, has_begun)
            wait_until(lambda: has_begun.is_set() or is_whole.done(), "a download")
            yield
        assert is_whole.result()

    def await_server(self, number):
        wait_until(lambda: self.ask_who_answers() == number, f"an answer from {number}")


@pytest.fixture
def far_host():
    with host_behind_router() as host:
        yield host


@pytest.fixture
def farm(far_host, serve, build, tmp_path):
    return Farm(serve, build, tmp_path)


@pytest.fixture
def haproxy(mode, farm, tmp_path):
    """It does not retry either, since that would hide a refused connection."""
    text = recipe("haproxy", "mode tcp").replace("mode tcp", f"mode {mode}\n    retries 0")
    (path := tmp_path / "haproxy.cfg").write_text(text)
    process = Process("haproxy", "-db", "-f", path)
    try:
        wait_until(lambda: run("ss", "-Hlt", "sport = 80").stdout, "HAProxy to listen")
        yield
    finally:
        process.kill()
        print(process.log)


@pytest.mark.parametrize("mode, replaced", [("tcp", SERVERS), ("http", SERVERS[:1])],
                         ids=["tcp", "http"])
def test_no_request_fails_behind_haproxy(haproxy, farm, far_host, replaced):
    clients = Clients(far_host, ROUTER_IP[links.IPV4])
    with clients.load(KEEP_ALIVE, RECONNECTING):
        for number in replaced:
            with clients.downloading_from(number):
                farm.replace(number)
            clients.await_server(number)


def test_ecmp_chooses_by_the_headers_alone(farm, far_host):
    """Linux gives each socket a random hash, which a veth passes on to the router."""
    def who_answers(port):
        with far_host.entered():
            sock = socket.create_connection((SERVICE_IP, 80), PATIENCE_S, ("", port))
        with sock:
            # Closing with a reset frees the port at once.
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            sock.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
            with closing(HTTPResponse(sock)) as response:
                response.begin()
                return int(response.read())

    shell(recipe("sh", "ip nexthop add id 11"))
    assert len({who_answers(20000) for _ in range(20)}) == 1
    assert {who_answers(port) for port in range(20001, 20101)} == set(SERVERS)


def test_no_request_fails_behind_ecmp(farm, far_host):
    def for_server(number, script):
        """The page replaces the first server. This gives the low weight to any one."""
        weights = "/".join(f"{each},{1 if each == number else 255}" for each in SERVERS)
        return script.replace("11,1/12,255/13,255", weights).replace("nhid 11", f"nhid {number}")

    clients = Clients(far_host, SERVICE_IP)
    # No client here is silent for long, so the buckets can move sooner.
    shell(recipe("sh", "ip nexthop add id 11").replace("idle_timer 75", "idle_timer 5"))
    with clients.load(KEEP_ALIVE):
        for number in SERVERS:
            with clients.downloading_from(number):
                farm.ctl(number, "drain")
                shell(for_server(number, recipe("sh", "bucket list")))
                farm.restart(number)
            shell(recipe("sh", "replace id 1 group 11/12/13"))
            clients.await_server(number)


def test_no_request_fails_behind_ecmp_with_connection_tracking(farm, far_host):
    clients = Clients(far_host, SERVICE_IP)
    shell(recipe("sh", "ip nexthop add id 11") + recipe("sh", "nft"))
    take_out, put_back = recipe("sh", "group 12/13").splitlines()
    with clients.load(KEEP_ALIVE, RECONNECTING):
        for number in SERVERS:
            others = "/".join(str(each) for each in SERVERS if each != number)
            with clients.downloading_from(number):
                shell(take_out.replace("12/13", others))
                farm.replace(number)
            shell(put_back)
            clients.await_server(number)
