"""Resolving names through Linux, which asks the test's own name server."""

import re
import socket
import struct
from contextlib import closing

import pytest

from support import links, metrics, replayed
from support.builds import SOURCE_ROOT
from support.capture import write_capture
from support.commands import run
from support.dns import NameServer
from support.service import LITTLE_MEMORY
from support.wait import wait_until

SECOND_IP = "198.18.0.100"
LONGEST_NAME = ".".join(["a" * 63] * 3 + ["b" * 56, "test"])


@pytest.fixture
def dns(namespace, tmp_path):
    with closing(NameServer(tmp_path)) as server:
        server.records["web.test"] = [SECOND_IP, links.LINUX_IP]
        server.start()
        yield server


@pytest.fixture
def client(serve, dns):
    return serve("name-client", port=7, wrapper=dns.wrapper,
                 settings={**LITTLE_MEMORY, **metrics.LISTEN, "pool.blocking.threads": 1})


def ask(client, line):
    with client.connect() as sock, sock.makefile() as replies:
        sock.sendall(line.encode() + b"\n")
        return replies.readline().strip()


def test_a_name_with_more_addresses_than_are_kept_gets_a_warning(client, dns):
    addresses = [f"198.18.0.{number}" for number in range(100, 113)]
    dns.records.update({"full.test": addresses[:12], "over.test": addresses})
    assert ask(client, "find full.test") == ask(client, "find over.test")
    client.expect("over.test has more than 12 addresses; only the lowest 12 are used")


def test_names_are_cached_and_each_address_is_tried(client, dns):
    dns.records[LONGEST_NAME] = [SECOND_IP]
    assert ask(client, f"find {LONGEST_NAME}.") == SECOND_IP
    assert ask(client, "find none.test") == "No such name"
    assert ask(client, "find web.failing.test").startswith("The name server failed")

    run("ip", "address", "add", f"{SECOND_IP}/24", "dev", links.LINUX_DEVICE)
    with socket.create_server((SECOND_IP, 8080)):
        assert ask(client, "call Web.Test:8080") == f"{SECOND_IP}:8080"
    assert ask(client, "call web.test:8080") == "Connection refused"
    client.expect("can't reach web.test:8080")
    assert dns.asked.count("web.test") == 1

    page = metrics.scrape()
    assert page.by("gyre_resolve_lookups_total", "cache") == {"hit": 1, "miss": 4}
    assert page.by("gyre_resolve_queries_total", "result") == {
        "answer": 2, "no_such_name": 1, "failure": 1}


def test_a_silent_name_server_holds_up_neither_other_names_nor_the_stop(client, dns):
    waiting = [client.connect() for _ in range(20)]
    for number, sock in enumerate(waiting):
        sock.sendall(b"find n%d.silent.test\n" % number)
    wait_until(lambda: len(set(dns.asked)) >= 16, "the queries")
    assert ask(client, "find web.test") == links.LINUX_IP
    for sock in waiting:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        sock.close()
    client.stop()


@pytest.mark.release_only
def test_a_replay_waits_for_linux_while_its_time_stands_still(build, dns, tmp_path):
    capture, record = tmp_path / "in.pcap", tmp_path / "out.pcap"
    write_capture(capture, replayed.connection(b"find web.test\n"))
    replayed.replay(build.find("name-client"), capture, "--record", record, wrapper=dns.wrapper)
    assert replayed.streams(record) == [f"{links.LINUX_IP}\n".encode()]


@pytest.mark.release_only
def test_the_examples_of_the_guide_are_from_the_tested_program():
    source = (SOURCE_ROOT / "tests/peers/name_client.c").read_text()
    examples = re.findall(r"(?ms)^```c\n(.*?)^```", (SOURCE_ROOT / "docs/names.md").read_text())
    assert examples and all(example in source for example in examples)
