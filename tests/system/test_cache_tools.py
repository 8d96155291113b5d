"""What gyre-cache tells memcached's own tools, and the clients that it cannot serve."""

import pytest

from support.cache import END, MIB, STORED, assert_replies, hit, start_cache, stats, store
from support.commands import run
from support.links import LINUX_IP
from support.streams import read_to_end
from support.wait import PATIENCE_S

MEMCACHED_TOOL = "/usr/share/memcached/scripts/memcached-tool"
BINARY_NOOP = b"\x80\x0a" + bytes(22)


@pytest.fixture
def cache(serve):
    return start_cache(serve, 2)


def test_a_binary_client_is_refused_at_once_and_cannot_flood_the_log(cache):
    result = run("memccat", "--binary", f"--servers={cache.address}:{cache.port}", "key",
                 status=None, timeout=PATIENCE_S)
    assert result.returncode != 0
    cache.expect(rf"refused {LINUX_IP}:\d+, which speaks the binary protocol")

    clients, before = 40, stats(cache)["bad_commands"]
    for n in range(clients):
        with cache.connect() as sock:
            sock.sendall(BINARY_NOOP if n % 2 else BINARY_NOOP[:1])
            assert read_to_end(sock) == b"CLIENT_ERROR the binary protocol is not supported\r\n"
    assert stats(cache)["bad_commands"] == before + clients
    assert cache.log.count("speaks the binary protocol") < clients / 4


def test_only_the_first_byte_of_a_connection_marks_a_binary_client(cache):
    for first, reply in (b"get a", END), (b"delete a", b"NOT_FOUND\r\n"):
        assert_replies(cache, first + b"\r\n\x80\r\nget a\r\n", reply + b"ERROR\r\n" + END)


def test_the_body_of_an_http_request_is_not_run(cache):
    with cache.connect() as sock:
        sock.sendall(b"POST / HTTP/1.1\r\n\r\n" + store(b"a", b"x"))
        assert read_to_end(sock) == b""
    assert_replies(cache, b"get a HTTP/1.1\r\n", END)


def memcached_tool(cache, mode):
    """Returns the rows of the tool's table, without the heading."""
    result = run(MEMCACHED_TOOL, f"{cache.address}:{cache.port}", mode, timeout=PATIENCE_S)
    heading, *rows = result.stdout.splitlines()
    assert "#" in heading
    return dict(map(str.split, rows))


def test_memcached_tool_shows_the_settings_in_force(serve):
    cache = start_cache(serve, 2, settings={"cache.idle_timeout": "90500ms"})
    assert memcached_tool(cache, "settings") == {
        "maxbytes": str(16 * MIB), "maxconns": "2048", "tcpport": str(cache.port),
        "num_threads": "2", "item_size_max": str(MIB), "idle_timeout": "91", "udpport": "0",
        "evictions": "on", "cas_enabled": "yes", "flush_enabled": "yes", "auth_enabled_sasl": "no",
        "binding_protocol": "ascii"}


def test_the_short_flags_of_memcached_are_taken(serve):
    cache = start_cache(serve, 1, "-m", 8, "-p11212", "-I", "2k")
    cache.port = 11212
    assert memcached_tool(cache, "settings").items() >= {
        "maxbytes": str(8 * MIB), "tcpport": "11212", "item_size_max": "2048"}.items()


def test_the_tables_of_size_classes_are_empty(cache):
    keys = [b"key%d" % n for n in range(20)]
    assert_replies(
        cache,
        b"".join(store(key, b"x") + b"stats items\r\nstats slabs\r\nget %b\r\n" % key
                 for key in keys),
        b"".join(STORED + END + END + hit(key, b"x") + END for key in keys))
    assert memcached_tool(cache, "display") == memcached_tool(cache, "sizes") == {}
    assert memcached_tool(cache, "stats").items() >= {
        "curr_items": "20", "bad_commands": "0"}.items()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_value_above_the_item_size_is_refused(serve, workers):
    cache = start_cache(serve, workers, "--max-item-size", "2KiB")
    largest, refused = b"v" * 2048, b"SERVER_ERROR object too large for cache\r\n"
    keys = [b"key%d" % n for n in range(8)]
    for key in keys:
        get = b"get %b\r\n" % key
        assert_replies(
            cache, store(key, largest) + store(key, b"v", b"append") +
            store(key, largest + b"v", b"replace") + get + store(key, largest + b"v") + get,
            STORED + 2 * refused + hit(key, largest) + END + refused + END)
    assert stats(cache)["store_too_large"] == 3 * len(keys)
    assert memcached_tool(cache, "settings")["item_size_max"] == "2048"
