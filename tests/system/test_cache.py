"""gyre-cache's protocol, compared with memcached itself and exercised by stock clients."""

import random
import re
import time

import pytest
from pymemcache.client.base import Client

from support import metrics
from support.cache import (
    MIB, ask_memcached, assert_replies, assert_same, converse, hit, start_cache, stats, store)
from support.commands import run
from support.streams import in_parallel, read_to_end
from support.wait import PATIENCE_S, wait_until

pytestmark = pytest.mark.parametrize("workers", [1, 2, 3])

EDGE_CASE_LINES = [
    b"GET a", b"gat x a", b"gets a\r", b"set a 0 0 1 foo\r\nx", b"set a 0 0 -1",
    b"set \x01\xff 4294967295 0 0\r\n", b"get \x01\xff", b"delete a 0", b"delete a 0 noreply",
    b"delete " + b"k" * 251, b"incr a x", b"incr a -1", b"incr a 18446744073709551616",
    b"touch a x", b"set n 0 0 20\r\n18446744073709551615", b"incr n 2", b"decr n 5",
    b"set n 0 0 4\r\n 12 ", b"incr n 1", b"set n 0 0 0\r\n", b"incr n 1", b"incr n 1 noreply",
    b"flush_all x", b"flush_all -1", b"verbosity x", b"verbosity 0",
    b"verbosity noreply", b"stats foo", b"stats noreply", b"stats reset", b"get a\nget b",
    b"set a 0 0 1\r\nx", store(b"a", bytes(2 * MIB), b"append") + b"get a",
    store(b"a", bytes(2 * MIB)) + b"get a"]

# memcached 1.6.18 and 1.6.45 answer these lines differently. These are the replies of 1.6.18.
OLD_REPLIES = {
    **dict.fromkeys([b"", b"get", b"get ", b"gat", b"delete", b"delete a b c d", b"incr a",
                     b"touch a", b"flush_all 0 1 2", b"verbosity"], b"ERROR"),
    b"  get  a  b ": b"END",
    b"gat 1": b"END",
    b"set a 0 0 1\r\nxyz": b"CLIENT_ERROR bad data chunk\r\nERROR",
    b"set a 0 0 1 noreply\r\nxyz": b"ERROR",
    b"set a 0 0 1 foo bar\r\nx": b"ERROR\r\nERROR",
    b"set a +1 0 +1\r\n7": b"STORED",
    b"cas a 0 0 1\r\nx": b"ERROR\r\nERROR",
    b"delete a 1": b"CLIENT_ERROR bad command line format.  Usage: delete <key> [noreply]",
    b"delete noreply": b"NOT_FOUND"}


@pytest.fixture
def cache(serve, workers):
    return start_cache(serve, workers, settings=metrics.LISTEN)


def random_command(rng):
    """Counters have their own keys and never lose a digit, because memcached would pad them."""
    def key():
        number = rng.randrange(12)
        return (b"%d" % number).ljust(250 if number < 3 else 5, b"k")

    more = rng.choice([b"", b"", b" noreply"])
    exptime = rng.choice([0, 0, 1000, -1, int(time.time()) + 1000, 1_000_000_000])
    value = rng.randbytes(rng.choice([0, 5, 100, 130, 370, 2100, 9000]) + rng.randrange(20))
    keys = b" ".join(key() for _ in range(rng.choice([1, 1, 3, 40])))
    counter = b"counter%d" % rng.randrange(4)
    return rng.choice([
        *(store(key(), b"v" + value, verb, exptime, rng.randrange(1 << 32), more)
          for verb in (b"set", b"set", b"add", b"replace", b"append", b"prepend")),
        store(key(), value, b"cas", more=b" 999999999" + more),
        b"get %b\r\n" % keys, b"gets %b\r\n" % keys, b"get %b\r\n" % counter,
        b"gat %d %b\r\n" % (exptime, key()), b"gats 1000 %b\r\n" % keys,
        b"touch %b %d%b\r\n" % (key(), exptime, more), b"delete %b%b\r\n" % (key(), more),
        store(counter, b"5000000", b"add"), b"incr %b 77%b\r\n" % (counter, more),
        b"decr %b 99%b\r\n" % (counter, more), b"incr %b 1\r\n" % key(),
        b"flush_all%b\r\n" % more if rng.random() < 0.1 else b"bogus\r\n"])


@pytest.mark.quick
def test_every_reply_is_that_of_memcached(cache):
    def without_cas(replies):
        return re.sub(rb"(VALUE \S+ \d+ \d+) \d+\r\n", rb"\1 CAS\r\n", replies)

    rng = random.Random(1)
    commands = b"\r\n".join([*EDGE_CASE_LINES, b""])
    commands += b"".join(random_command(rng) for _ in range(1000))
    expected = without_cas(ask_memcached(commands))
    assert expected.count(b"VALUE ") > 500
    assert_same(without_cas(converse(cache.connect(), commands)), expected)


def test_malformed_lines_get_the_replies_of_the_older_memcached(cache):
    assert_replies(cache, b"\r\n".join([*OLD_REPLIES, b""]),
                   b"\r\n".join([*OLD_REPLIES.values(), b""]))


def test_memccapable_passes(cache):
    result = run("memccapable", "-a", "-t", int(PATIENCE_S), "-h", cache.address, "-p", cache.port)
    assert result.stdout.count("[pass]") >= 27 and "All tests passed" in result.stdout


def test_a_stock_client_works_and_is_counted(cache, workers):
    client = Client((cache.address, cache.port), timeout=PATIENCE_S, no_delay=True)
    values = {f"key{n}": b"%d" % n for n in range(1000)}
    assert client.set_many(values, noreply=False) == []
    assert client.get_many([*values, "absent"]) == values
    _, unique = client.gets("key7")
    assert client.cas("key7", b"40", unique) is True
    assert client.cas("key7", b"50", unique) is False
    assert client.incr("key7", 2) == 42
    assert client.delete("key7", noreply=False) and client.get("key7") is None
    assert re.fullmatch(rb"1\.6\.0-gyre-[\d.]+", client.version())

    counts = {name.decode(): value for name, value in client.stats().items()}
    assert counts.items() >= {
        "pid": cache.pid, "threads": workers, "curr_items": 999, "cmd_get": 1003, "get_misses": 2,
        "cmd_set": 1002, "cas_hits": 1, "cas_badval": 1, "incr_hits": 1, "delete_hits": 1,
        "curr_connections": 1}.items()
    assert 15.5 * MIB < counts["limit_maxbytes"] <= 16 * MIB
    assert abs(counts["time"] - time.time()) < PATIENCE_S

    assert_replies(cache, b"stats reset\r\n", b"RESET\r\n")
    assert stats(cache).items() >= {"cmd_get": 0, "curr_items": 999}.items()
    wait_until(lambda: metrics.scrape().by("gyre_cache_lookups_total", "result") == {
        "hit": 1004, "miss": 2, "changed": 1}, "the metrics")
    wait_until(lambda: metrics.scrape().total("gyre_cache_items") == 999, "every worker's count")
    assert len(metrics.scrape().by("gyre_cache_items", "worker")) == workers
    client.close()


def test_concurrent_increments_add_up_exactly(cache):
    clients, rounds, keys = 32, 100, [b"counter%d" % n for n in range(8)]
    assert_replies(cache, b"".join(store(key, b"0") for key in keys), b"STORED\r\n" * len(keys))
    socks = [cache.connect() for _ in range(clients)]
    commands = b"".join(b"incr %b 1\r\n" % key for key in keys) * rounds
    replies = in_parallel(clients, lambda n: list(map(int, converse(socks[n], commands).split())))
    for index in range(len(keys)):
        seen = [numbers[index::len(keys)] for numbers in replies]
        assert all(numbers == sorted(numbers) for numbers in seen)
        assert sorted(sum(seen, [])) == list(range(1, clients * rounds + 1))


def test_items_expire_without_being_fetched_and_a_flush_can_be_delayed(cache):
    keys = [b"key%d" % n for n in range(20)]
    begun = time.monotonic()
    converse(cache.connect(), b"".join(store(key, b"x", exptime=1) for key in keys) +
             store(b"lasting", b"x"))
    wait_until(lambda: stats(cache)["reclaimed"] == len(keys), "the items to expire")
    assert time.monotonic() - begun >= 1
    assert_replies(cache, b"flush_all 1\r\n", b"OK\r\n")
    wait_until(lambda: converse(cache.connect(), b"get lasting\r\n") == b"END\r\n", "the flush")
    assert time.monotonic() - begun >= 2
    assert stats(cache).items() >= {"curr_items": 0, "bytes": 0}.items()


def test_the_value_of_a_refused_command_is_never_run_as_commands(cache):
    bad_format, trap = b"CLIENT_ERROR bad command line format\r\n", b"flush_all"
    assert_replies(
        cache, store(b"a", b"x") + store(b"k" * 251, trap) + store(b"a", trap, flags=1 << 32) +
        b"get a " + b"k" * 5000 + b" flush_all\r\nget a\r\n",
        b"STORED\r\n" + 2 * bad_format + hit(b"a", b"x") + bad_format + hit(b"a", b"x") +
        b"END\r\n")
    sock = cache.connect()
    sock.sendall(b"x" * 2048)
    assert read_to_end(sock) == b"CLIENT_ERROR line too long\r\n"
    assert stats(cache)["bad_commands"] == 4
