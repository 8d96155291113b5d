"""gyre-cache's meta commands, compared with memcached itself and with its protocol.txt."""

import random
import re
from base64 import b64encode

import pytest

from support.cache import (
    END, MIB, ask_memcached, assert_replies, assert_same, converse, hit, start_cache, stats, store)
from support.streams import in_parallel
from support.wait import wait_until

KEYS = [b"key%d" % n for n in range(8)]
TOO_LARGE = b"SERVER_ERROR object too large for cache"

EDGE_CASE_LINES = [
    b"mn", b"mg a v v", b"mg a !", b"mg a Tx", b"mg a b", b"mg a O" + b"o" * 33, b"mg a Pa Lb",
    b"mg " + b"k" * 251, b"ms a 1 MX\r\nx", b"ms a 1 MSS\r\nx", b"ms a 1 Fx\r\nx", b"ma a MX",
    b"ms a 1 q\r\nx", b"ma a q", b"mg  a  k  v ", b"mg a noreply",
    *(line % b64encode(b"\xff\n" + bytes(n)) for n in (0, 1, 2, 184)
      for line in (b"mg %b b k", b"ms %b 1 k b\r\nx", b"mg %b k b v")),
    b"ms a %d q\r\n%b" % (2 * MIB, bytes(2 * MIB)), b"mg a"]

# memcached 1.6.18 lacks some of these flags, and its cas values differ from the cache's.
SCRIPT = [
    (b"ms KEY 2 E70 c s F9\r\nab", b"HD c70 s2"),
    (b"gets KEY", b"VALUE KEY 9 2 70\r\nab\r\nEND"),
    (b"mg KEY v C70", b"HD"),
    (b"mg KEY v C69", b"VA 2\r\nab"),
    (b"ms KEY 1 MA C69 c\r\nc", b"EX c0"),
    (b"ms KEY 1 MA C70 E71 s\r\nc", b"HD s3"),
    (b"ms KEY 1 C72 I\r\nx", b"EX"),
    (b"ms KEY 3 C70 I E72 T100\r\nold", b"HD"),
    (b"mg KEY v t c", b"VA 3 t-1 c72 X W\r\nold"),
    (b"ms KEY 1 C70 I E73\r\nx", b"HD"),
    (b"mg KEY", b"HD Z X"),
    (b"md KEY C72", b"EX"),
    (b"md KEY C73 I x E74", b"HD"),
    (b"mg KEY v c", b"VA 0 c74 X W\r\n"),
    (b"cas KEY 0 0 1 74\r\n5", b"STORED"),
    (b"mg KEY h u", b"HD h0"),
    (b"mg KEY h", b"HD h0"),
    (b"mg KEY h", b"HD h1"),
    (b"ma KEY E18446744073709551615 c v", b"VA 1 c18446744073709551615\r\n6"),
    (b"ma KEY C5", b"EX"),
    (b"ma KEY C18446744073709551615 MD D9 v T100 t", b"VA 1 t100\r\n0"),
    (b"md KEY x", b"HD"),
    (b"mg KEY s", b"HD s0"),
    (b"md KEY", b"HD"),
    (b"ma KEY N0 J7 q\r\nmd KEY", b"HD"),
    (b"ms KEY 1 MP N100 s\r\nx", b"HD s1"),
    (b"mg KEY R10", b"HD"),
    (b"mg KEY R1000", b"HD W"),
    (b"md KEY q\r\nmg KEY t N100 E3 c", b"HD t-1 c3 W"),
    (b"mg KEY T200 t O" + b"o" * 32, b"HD t200 O" + b"o" * 32 + b" Z"),
    (b"flush_all\r\nmg KEY", b"OK\r\nEN"),
    (b"ms KEY 1 E1\r\nx\r\nmg KEY c", b"HD\r\nHD c1"),
    (b"ms KEY 9 !\r\nflush_all", b"CLIENT_ERROR invalid flag"),
    (b"ms KEY 2049 MA q\r\n" + bytes(2049) + b"\r\nmg KEY", TOO_LARGE + b"\r\nHD"),
    (b"ms KEY 2049 q\r\n" + bytes(2049) + b"\r\nmg KEY", TOO_LARGE + b"\r\nEN"),
    (b"ms KEY", b"CLIENT_ERROR bad command line format"),
    (b"ms KEY 1 q\r\nxyz", b"CLIENT_ERROR bad data chunk\r\nERROR")]


def random_command(rng):
    """Counters have their own keys and never lose a digit, because memcached would pad them."""
    def line(start, *choices):
        flags = [rng.choice(choice.split(b"|")) for choice in (*echoes, *choices)
                 if rng.random() < 0.35]
        rng.shuffle(flags)
        return b" ".join([start, *flags, *encoding]) + b"\r\n"

    number = rng.randrange(12)
    key, encoding = (b"%d" % number).ljust(250 if number < 2 else 5, b"k"), []
    if number > 8:
        key, encoding = b64encode(b"\0 \r\n\xff" * 35 + bytes(number)), [b"b"]
    # memcached forgets to encode the key of an item that N or an append has made.
    echoes = [b"O" + b"7" * rng.randrange(31), *([] if encoding else [b"k"])]
    value = b"v" + rng.randbytes(rng.choice([0, 5, 100, 370, 1900, 9000, 40_000]))
    counter = b"ma " + (b64encode(b"number") if encoding else b"counter%d" % (number % 3))
    return rng.choice([
        line(b"mg " + key, b"v", b"s", b"f", b"q", b"u"),
        line(b"mg %b v" % key, b"s", b"f", b"q", b"c"),
        line(b"mg %b v" % key, b"q", b"N0|N1000", b"T0|T1000|T5000", b"t"),
        line(b"mg " + key, b"v", b"R10|R2000", b"t"),
        line(b"ms %b %d" % (key, len(value)), b"q", b"F0|F4294967295", b"T1000|T5000|T-1",
             b"MS|ME|MR|MA|MP") + value + b"\r\n",
        line(b"ms %b 1" % key, b"q", b"C999999999", b"MA|ME|MR") + b"x\r\n",
        line(b"md " + key, b"q", b"C999999999"),
        line(b"md %b I" % key, b"q", b"T1000"),
        line(counter + b" N0 J5000000", b"v", b"D77", b"MI|M+|MD|M-", b"T1000", b"t"),
        line(counter, b"v", b"q", b"C999999999"),
        b"mn\r\n" if encoding else b"get %b\r\n" % key])


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_every_meta_reply_is_that_of_memcached(serve, workers):
    def without_cas_and_seconds(replies):
        replies = re.sub(rb" c[1-9]\d*", b" cCAS", replies)
        return re.sub(rb" t(\d+)", lambda ttl: b" t%d" % round(int(ttl[1]), -3), replies)

    cache, rng = start_cache(serve, workers), random.Random(workers)
    commands = b"\r\n".join([*EDGE_CASE_LINES, b""])
    commands += b"".join(random_command(rng) for _ in range(2000))
    expected = without_cas_and_seconds(ask_memcached(commands))
    assert all(expected.count(part) > 20 for part in (b"VA ", b" X W", b" Z", b"EX", b"NS"))
    assert_same(without_cas_and_seconds(converse(cache.connect(), commands)), expected)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_flags_do_what_the_protocol_says(serve, workers):
    cache = start_cache(serve, workers, "-I", "2k")
    commands, replies = (b"\r\n".join([*lines, b""]) for lines in zip(*SCRIPT))
    for key in KEYS:
        assert_replies(cache, commands.replace(b"KEY", key), replies.replace(b"KEY", key))


def test_a_plain_get_counts_as_an_access(serve):
    def idle_seconds():
        reply = converse(cache.connect(), b"mg a l u\r\nmg b l u\r\n")
        return list(map(int, re.findall(rb"l(\d+)", reply)))

    cache = start_cache(serve, 1)
    converse(cache.connect(), store(b"b", b"x") + store(b"a", b"x"))
    wait_until(lambda: min(idle_seconds()) > 0, "a second to pass")
    assert_replies(cache, b"get a\r\nmg a h u\r\nmg b h u\r\n",
                   hit(b"a", b"x") + END + b"HD h1\r\nHD h0\r\n")
    fetched, untouched = idle_seconds()
    assert fetched < untouched


@pytest.mark.parametrize("workers", [1, 3])
def test_exactly_one_client_wins_each_stale_or_missing_item(serve, workers):
    """The large answers cut batches short, which must not throw a win away."""
    cache, clients = start_cache(serve, workers), 4
    keys = [b"item%d" % n for n in range(200)]
    converse(cache.connect(), b"".join(store(key, bytes(30_000)) for key in KEYS) + b"".join(
        store(key, bytes(100_000 if n % 10 == 0 else 1)) + b"md %b I\r\n" % key
        for n, key in enumerate(keys[:150])))
    commands = b"".join(
        (b"get %b\r\n" % KEYS[n % len(KEYS)] if n % 13 == 0 else b"") +
        b"mg %b k v%b\r\n" % (key, b" N0" if n >= 150 else b"") for n, key in enumerate(keys))
    socks = [cache.connect() for _ in range(clients)]
    replies = b"".join(in_parallel(clients, lambda n: converse(socks[n], commands)))
    assert sorted(re.findall(rb" k(\S+)(?: X)? W\r", replies)) == sorted(keys)
    assert replies.count(b" Z") == (clients - 1) * len(keys)
    assert stats(cache)["get_misses"] == 50
