"""--replay, --record and --expect, on what tcpdump captured of real clients."""

import os
import random
import re
import shutil
import socket
import struct
import tempfile
import time
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from support import links
from support.commands import curl, run
from support.http_client import Client
from support.replayed import replay, streams, tcpdump
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, assert_echoes_to_the_end, read_exactly, read_to_end

NOBODY = 65534
LARGE = random.Random(1).randbytes(400_000)


def record_twice(program, capture, *args):
    """Returns the record and the log, after checking that a second run writes the same bytes."""
    first, second = capture.with_name("first.pcap"), capture.with_name("second.pcap")
    log = replay(program, capture, "--record", first, *args).stderr
    again = replay(program, capture, "--record", second, "--expect", first, *args)
    assert f"the answers match {first}" in again.stderr
    is_same = first.read_bytes() == second.read_bytes()
    assert is_same
    return first, log


def test_echo_answers_tcp_and_udp_clients_as_it_did_live(serve, build, family, tmp_path):
    capture, address = tmp_path / "in.pcap", ["--address", f"{links.IPV6.gyre}/64"]
    echo = serve("gyre-echo", *address, settings=LITTLE_MEMORY)
    echo.address = family.gyre
    with tcpdump(capture):
        with echo.connect() as sock:
            assert_echoes_to_the_end(sock, LARGE)
        with echo.connect() as sock:
            assert_echoes(sock, b"reset")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        assert_echoes(echo.connect(), b"left open")
        with socket.socket(family.domain, socket.SOCK_DGRAM) as sock:
            for message in (b"small", LARGE[:5000]):
                sock.sendto(message, (echo.address, echo.port))
                assert sock.recv(1 << 16) == message

    program = build.find("gyre-echo")
    record, log = record_twice(program, capture, *address)
    assert "replayed 3 connections and 3 datagrams" in log
    assert "1 closed, 1 reset by the client, 0 reset by the service, 0 refused, 1 left open" in log
    assert "400014 in, 400014 out; 0 connections got more or fewer" in log
    assert "datagrams: 3 in, 2 out, 1 to a closed port" in log
    if family == links.IPV4:
        assert streams(record) == [LARGE, b"reset", b"left open"]

    # The live answers are matched too, on a link with other frames.
    replay(program, capture, "--expect", capture, "--set=net.mtu=1280", "--set=net.vlan=5",
           "--set=device.mac=02:00:00:00:00:01", "--workers", 3, *address)


def test_httpd_serves_files_of_any_length_with_the_date_of_the_capture(serve, build, tmp_path):
    root, capture, page = tmp_path / "www", tmp_path / "in.pcap", tmp_path / "www/page.bin"
    root.mkdir()

    def publish(content):
        page.write_bytes(content)
        os.utime(page, (10**9, 10**9))

    publish(LARGE[:100_000])
    httpd = serve("gyre-httpd", "--root", root)
    with tcpdump(tmp_path / "live.pcap"):
        curl("--output", tmp_path / "body", httpd.url("/page.bin"))
        client = Client(httpd)
        for fields in (b"Range: bytes=0-1,5-6\r\n", b"", b"Connection: close\r\n"):
            client.ask(b"GET /page.bin HTTP/1.1\r\nHost: a\r\n" + fields + b"\r\n")
        assert client.read_to_end() == b""
        httpd.close_connections()
    year_s = 365 * 86400
    run("editcap", "-t", -year_s, tmp_path / "live.pcap", capture)

    program, flags = build.find("gyre-httpd"), ["--root", root, "--set=memory.application=64MiB"]
    record, log = record_twice(program, capture, *flags)
    assert "2 closed" in log and "0 connections got more or fewer" in log
    assert b"multipart/byteranges" in streams(record)[1]
    date = re.search(rb"Date: (.*)\r", streams(record)[0]).group(1).decode()
    assert abs(parsedate_to_datetime(date).timestamp() + year_s - time.time()) < 600

    for content in (LARGE, LARGE[:10]):
        publish(content)
        changed = tmp_path / "changed.pcap"
        log = replay(program, capture, "--record", changed, "--expect", record, *flags,
                     status=1).stderr
        assert "2 closed" in log and "2 connections got more or fewer" in log
        assert "the answers differ" in log
        assert [stream.count(b"\r\n\r\n" + content) for stream in streams(changed)] == [1, 2]


def test_two_cache_workers_see_the_clients_in_the_captured_order(serve, build, tmp_path):
    capture, flags = tmp_path / "in.pcap", ["--workers", 2, "--memory", "16MiB"]
    cache = serve("gyre-cache", *flags)
    answers = [b""] * 8
    with tcpdump(capture):
        clients = [cache.connect() for _ in answers]

        def ask(index, request, answer):
            clients[index].sendall(request)
            assert read_exactly(clients[index], len(answer)) == answer
            answers[index] += answer

        for n in range(40):
            value = LARGE[:1 + 997 * n]
            ask(n % 8, b"set k%d 0 0 %d\r\n%s\r\n" % (n % 5, len(value), value), b"STORED\r\n")
            ask((n + 3) % 8, b"get k%d\r\n" % (n % 5),
                b"VALUE k%d 0 %d\r\n%s\r\nEND\r\n" % (n % 5, len(value), value))
        with cache.connect() as sock:
            sock.sendall(b"stats\r\nquit\r\n")
            read_to_end(sock)

    record, log = record_twice(build.find("gyre-cache"), capture, *flags,
                               "--set=memory.application=64MiB", "--set=service.verbose=yes")
    assert streams(record)[:-1] == answers
    assert b"STAT pid" in streams(record)[-1]
    assert "counter mail " in log and "counter strays_forwarded " in log


@pytest.mark.release_only
def test_a_user_without_privileges_replays_with_a_production_file(echo, build):
    with tempfile.TemporaryDirectory(prefix="gyre-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        with tcpdump(folder / "in.pcap"), echo.connect() as sock:
            assert_echoes_to_the_end(sock, b"hello")
        (folder / "echo.ini").write_text(
            "[service]\ncpus = 900\neal = --vdev=net_tap9\n[device]\nname = 0000:99:00.0\n"
            "[memory]\nhugepages = yes\n[metrics]\nlisten = 198.19.0.9:1\n")

        # The build may lie in a folder that only its owner can enter.
        for file in (build.find("gyre-echo"), *build.root.glob("lib/libgyre*.so*")):
            if file.is_file():
                shutil.copy(file, folder)
        has_other_users = Path("/proc/self/uid_map").read_text().split()[2] != "1"
        identity = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        wrapper = ["setpriv", "--bounding-set=-all", *(identity if has_other_users else []),
                   "env", f"LD_LIBRARY_PATH={folder}"]
        replay(folder / "gyre-echo", folder / "in.pcap", "--config", folder / "echo.ini",
               "--record", folder / "out.pcap", wrapper=wrapper)
        assert streams(folder / "out.pcap") == [b"hello"]
