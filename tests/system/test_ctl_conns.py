"""gyre-ctl conns and neighbours, against what Linux knows of the same connections."""

import json
import socket
import threading
from contextlib import suppress

import pytest

from support import links
from support.ctl import Ctl
from support.namespace import ip
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, read_exactly, send_until_pushed_back
from support.wait import PATIENCE_S, wait_until

# This many need several batches of output, and stay within the usual limit on open files.
CONNECTIONS = 900


def name_of(sock):
    return links.endpoint(*sock.getsockname()[:2])


def remotes(rows):
    return sorted(row["remote"] for row in rows)


@pytest.mark.quick
def test_connections_are_listed_once_each_filtered_and_sorted(serve, build):
    ctl = Ctl(build)
    echo = serve("gyre-echo", "--workers", 2, "--address", links.with_prefix(links.IPV6.gyre),
                 settings=LITTLE_MEMORY)
    assert ctl.run("conns", "--json").stdout == "[]\n"
    socks = [echo.connect() for _ in range(CONNECTIONS)]
    with socket.create_connection((links.IPV6.gyre, echo.port), PATIENCE_S) as six:
        for sock in [*socks, six]:
            assert_echoes(sock, b"x")
        rows = ctl.json("conns")
        assert remotes(rows) == sorted(map(name_of, [*socks, six]))
        assert {row["state"] for row in rows} == {"established"}
        assert all(row["rtt_us"] > 0 and row["cwnd"] >= row["mss"] > 1000 for row in rows)
        assert [row["local"] for row in ctl.json("conns", "--remote", "fd00::/8")] == [
            "[fd00::2]:7"]
        assert len(ctl.json("conns", "--remote", "198.18.0.0/15")) == CONNECTIONS
        for worker in (0, 1):
            own = [row for row in rows if row["worker"] == worker]
            assert own and remotes(ctl.json("conns", "--worker", worker)) == remotes(own)
    assert "no worker 2" in ctl.error("conns", "--worker", 2)
    assert ctl.json("conns", "--remote", "198.18.0.9") == []
    listed = ctl.run("conns", "--state", "syn-sent", "--state", "closing", "--json")
    assert (listed.stdout, listed.stderr) == ("[]\n", "")
    listed = ctl.run("conns", "--remote", "198.18.0.0/15", "--remote", "198.18.0.9", "--json")
    assert listed.stdout == "[]\n" and '"198.18.0.0/15" is dropped' in listed.stderr
    assert len(ctl.json("conns", "--port", 7, "--limit", 5)) == 5

    heavy, deaf = socks[:2]
    head, line, details = ctl.run("conns", "--remote", links.LINUX_IP, "--port",
                                  heavy.getsockname()[1]).stdout.splitlines()
    assert head.split() == ["STATE", "RECV-Q", "SEND-Q", "WKR", "LOCAL", "REMOTE"]
    assert line.split()[-2:] == ["198.18.0.2:7", name_of(heavy)] and " rtt:" in details

    def fullest_once_held():
        # A server that merely lacks a CPU also pushes back, so one try may not fill its queues.
        send_until_pushed_back(deaf, bytes(64 << 20))
        (row,) = ctl.json("conns", "--sort", "send-queue", "--limit", 1)
        return row["held"] == "room" and row

    stuck = wait_until(fullest_once_held, "a connection to wait for room")
    assert stuck["remote"] == name_of(deaf)
    assert stuck["send_queue"] > 0 and stuck["receive_queue"] > 0
    deaf.close()

    def keep_busy():
        while not enough.wait(0.005):
            assert_echoes(heavy, bytes(10000))

    def busiest():
        found = ctl.json("conns", "--sort", "rate", "--interval", "100ms", "--limit", 2)
        return found[0]["send_rate"] and found[0]["receive_rate"] and found

    enough = threading.Event()
    sender = threading.Thread(target=keep_busy)
    sender.start()
    try:
        first, second = wait_until(busiest, "a rate")
    finally:
        enough.set()
        sender.join()
    assert first["remote"] == name_of(heavy)
    assert first["receive_rate"] <= 10000 / 0.005 + 10000 / 0.1
    assert second["send_rate"] == second["receive_rate"] == 0

    mac = json.loads(ip(f"-json link show {links.LINUX_DEVICE}"))[0]["address"]
    known = ctl.json("neighbours")
    assert {(row["address"], row["mac"]) for row in known} >= {
        (links.LINUX_IP, mac), (links.IPV6.linux, mac)}
    assert sorted(worker for row in known if row["address"] == links.LINUX_IP
                  for worker in row["workers"]) == [0, 1]
    assert ctl.run("neighbours").stdout.splitlines()[1].split()[:2] == [links.LINUX_IP, mac]


def test_a_server_whose_packet_buffers_are_spent_still_answers(serve, build):
    def is_spent():
        found = ctl.json("stats", "gyre_worker_resource_")
        used, _ = (series["value"] for metric in found.values() for series in metric["series"]
                   if series["labels"]["resource"] == "budget")
        return used > 512 << 10

    ctl = Ctl(build)
    echo = serve("gyre-echo", settings={**LITTLE_MEMORY, "memory.receive_packets": 64,
                                        "memory.send_packets": 64})
    socks = [echo.connect() for _ in range(8)]

    def push():
        for sock in socks:
            with suppress(BlockingIOError):
                sock.send(bytes(1 << 20))
        return is_spent()

    for sock in socks:
        sock.setblocking(False)
    wait_until(push, "more to be queued than the packet buffers hold")
    assert "_packets" not in ctl.json("top", "--interval", "100ms")["fullest"]["resource"]
    assert remotes(ctl.json("conns")) == sorted(map(name_of, socks))
    assert links.LINUX_IP in [row["address"] for row in ctl.json("neighbours")]


def test_time_wait_is_listed_only_if_asked_for(serve, build):
    ctl = Ctl(build)
    httpd = serve("gyre-httpd", "--demo")
    with httpd.connect() as sock:
        name = name_of(sock)
        sock.sendall(b"GET /plaintext HTTP/1.0\r\n\r\n")
        read_exactly(sock, 1)
        while sock.recv(1000):
            pass
    (row,) = wait_until(lambda: ctl.json("conns", "--state", "time_wait"), "TIME-WAIT")
    assert (row["remote"], row["rtt_us"]) == (name, None)
    assert ctl.json("conns") == [] and remotes(ctl.json("conns", "--state", "all")) == [name]


def test_the_turns_of_a_listing_are_in_the_workers_metrics(serve, build):
    def turns():
        metric = "gyre_worker_turn_seconds"
        return ctl.json("stats", metric)[metric]["series"][0]["count"]

    ctl = Ctl(build)
    serve("gyre-echo", settings={**LITTLE_MEMORY, "tcp.max_connections": 1 << 17})
    before = turns()
    assert ctl.json("conns") == []
    # A turn looks at 2,048 buckets, and is counted when the next begins.
    assert turns() - before >= (1 << 17) // 2048 - 1
