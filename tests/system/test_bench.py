"""gyre-bench counts what happened: against Gyre over memif, and against Linux over TAP."""

from collections import Counter

import pytest

from support import links
from support.bench import (BRIEF, CPUS, SIZED, SMALL, echo_back, in_turn, interrupt_after,
                           linux_server, reset, result_of, say)
from support.commands import run
from support.links import LINUX_IP
from support.service import READY


def errors_of(figures):
    return {kind: count for kind, count in figures["errors"].items() if count}


def assert_all_answered(figures):
    assert figures["sent"] == figures["warmup_replies"] + figures["replies"] > 0
    quantiles = [figures["latency_us"][name]
                 for name in ("p50", "p90", "p99", "p99.9", "p99.99", "max")]
    assert 0 < quantiles[0] and quantiles == sorted(quantiles)


def test_more_source_addresses_than_it_can_use_are_refused(start_bench):
    bench = start_bench(f"{LINUX_IP}:7", "--device", "back=net_null1", "--address",
                        "back=198.19.1.1-198.19.2.0/16", device="net_null0")
    bench.finish(status=1)
    assert "can send from up to 256 addresses" in bench.log


def test_large_echoes_come_back_to_two_workers(on_memif):
    result, echo = on_memif(["gyre-echo"], "--workers", 2, "--connections", 16, "--size", "100k")
    assert_all_answered(result["classes"]["main"])
    assert result["classes"]["main"]["connects"] == echo.counters()["tcp_accepted"] == 16
    assert len(result["worker_busy_shares"]) == 2


@pytest.mark.parametrize("in_flight", [16, 3])
def test_every_repeated_reply_is_counted_once(on_memif, in_flight):
    result, _ = on_memif(["gyre-httpd", "--demo"], "--protocol", "http", "--path", "/plaintext",
                         "--warmup", "50ms", "--connections", 16, "--in-flight", in_flight)
    assert_all_answered(result["classes"]["main"])


def test_framed_requests_are_as_many_as_the_servers_jobs(on_memif):
    result, echo = on_memif(["gyre-echo", "--framed", "--work-us", 1], "--protocol", "framed",
                            "--warmup", "50ms", "--in-flight", 4)
    assert_all_answered(result["classes"]["main"])
    assert result["classes"]["main"]["sent"] == echo.counters()["jobs"]


@pytest.mark.quick
def test_a_side_class_takes_its_share_of_the_rate(on_memif):
    result, httpd = on_memif(
        ["gyre-httpd", "--demo"], "--protocol", "http", "--path", "/plaintext", "--expect-body",
        "Hello, World!", "--rate", 1000, "--connections", 8, "--side-path", "/sleep?ms=10",
        "--side-share", "5%", "--side-connections", 4)
    main, side = result["classes"]["main"], result["classes"]["side"]
    for figures, due in (main, 190), (side, 10):
        assert_all_answered(figures)
        assert abs(figures["sent"] + figures["unsent"] - due) <= 1
    assert side["sent"] == httpd.counters()["jobs"]
    assert side["latency_us"]["p50"] >= 10_000


def test_gets_take_their_share_and_those_of_evicted_keys_miss(on_memif):
    result, _ = on_memif(["gyre-cache", "--memory", "4MiB"], "--protocol", "memcached", "--keys",
                         40, "--size", "100k", "--get-share", "100%", "--connections", 1,
                         "--duration", "1s")
    assert_all_answered(result["classes"]["main"])
    assert result["gets"] == max(result["replies"] - 40, 0)
    assert 0 < result["misses"] < result["gets"] or result["gets"] < 200


def test_it_waits_for_a_link_that_comes_up_later(serve, start_bench):
    bench = start_bench(f"{links.GYRE_IP}:80", "--cpus", CPUS[-1], *BRIEF, "--protocol", "http",
                        "--path", "/echo", "--size", 5000, "--expect-echo", "--connections", 2,
                        device=links.memif("server"))
    bench.wait_for_line(READY)
    serve("gyre-httpd", "--demo", "--cpus", CPUS[0], device=links.memif("client"),
          settings=SMALL)
    assert_all_answered(result_of(bench)["classes"]["main"])


def test_it_gives_up_on_a_link_that_stays_down(start_bench):
    bench = start_bench(f"{links.GYRE_IP}:7", "--connect-timeout", "50ms",
                        device=links.memif("server"))
    bench.finish(1)
    assert "no answer within --connect-timeout" in bench.log and bench.output == ""


def test_a_closed_port_ends_the_run_before_it_begins(start_bench):
    bench = start_bench(f"{LINUX_IP}:9")
    bench.finish(1)
    assert "Connection refused" in bench.log and bench.output == ""


def test_counts_match_those_of_a_server_that_closes_after_each_reply(start_bench):
    answers = [say(SIZED.replace(b"OK", b"OK\r\nConnection: close"), keep_on=False),
               say(b"HTTP/1.0 200 OK\r\n\r\nhi", keep_on=False)]
    with linux_server(lambda sock, _, n: answers[n % 2](sock)) as (port, requests):
        result = result_of(start_bench(
            f"{LINUX_IP}:{port}", *BRIEF, "--protocol", "http", "--path", "/a?b", "--host", "c",
            "--expect-body", "hi", "--connections", 4, "--workers", 2,
            "--set", "service.weights=0,1"))
    assert Counter(requests) == {b"GET /a?b HTTP/1.1\r\nHost: c\r\n\r\n": result["replies"]}


def test_each_kind_of_http_error_is_counted_apart(start_bench):
    faults = [say(SIZED.replace(b"200", b"503")), say(SIZED.replace(b"hi", b"ho")),
              say(b"nonsense\r\n"), say(SIZED + b"more"), say(SIZED[:-1], keep_on=False), reset]
    with linux_server(in_turn(faults, say(SIZED))) as (port, requests):
        bench = start_bench(f"{LINUX_IP}:{port}", "--warmup", 0, "--duration", "1h", "--protocol",
                            "http", "--expect-body", "hi", "--connections", 1)
        interrupt_after(bench, requests, len(faults) + 1)
        result = result_of(bench, status=1)
    assert errors_of(result["classes"]["main"]) == {
        "status": 1, "content": 1, "protocol": 2, "closed": 1, "reset": 1}
    assert result["interrupted"] and result["errors"] == 6 and result["replies"] > 0


def test_an_echo_of_the_request_before_is_wrong(start_bench):
    with linux_server(in_turn([echo_back, lambda sock, *_: say(requests[0])(sock)],
                              echo_back)) as (port, requests):
        bench = start_bench(f"{LINUX_IP}:{port}", "--warmup", 0, "--duration", "1h",
                            "--connections", 1)
        interrupt_after(bench, requests, 2)
        assert errors_of(result_of(bench, status=1)["classes"]["main"]) == {"content": 1}


def test_a_silent_server_times_out_and_leaves_a_lower_bound(start_bench):
    with linux_server(lambda *_: True) as (port, _):
        result = result_of(start_bench(f"{LINUX_IP}:{port}", *BRIEF, "--timeout", "100ms",
                                       "--rate", 1000, "--connections", 1), status=1)
    main = result["classes"]["main"]
    assert errors_of(main) == {"timeout": main["sent"]} and main["latency_us"]["p50"] >= 100_000
    assert main["sent"] + main["unsent"] == 200
    assert result["lower_bound"] and "unsent" in result["limited_by"]


def test_an_open_loop_counts_the_wait_behind_a_stalled_reply(start_bench):
    def stall(*args):
        bench.wait_for_line(r"^warm-up .* requests/s")
        return echo_back(*args)

    # The stall lasts for the whole warm-up of 300 ms. The requests that were due in its first
    # 200 ms therefore wait at least 100 ms, and they are more than half of all requests.
    with linux_server(in_turn([stall], echo_back)) as (port, _):
        bench = start_bench(f"{LINUX_IP}:{port}", "--warmup", "300ms", "--duration", "50ms",
                            "--rate", 100, "--connections", 1)
        main = result_of(bench)["classes"]["main"]
    assert main["sent"] + main["unsent"] == 35
    assert main["latency_us"]["p50"] >= 100_000


@pytest.mark.parametrize("args, message", [
    ("", "must be a mode"),
    ("guess", 'unknown mode "guess"'),
    ("requests --check", "--target needs"),
    ("requests --check --target 198.18.0.1:7 --path /", "need --protocol http"),
    ("requests --check --target 198.18.0.1:7 --protocol http --side-path /", "needs --rate"),
    ("requests --check --target 198.18.0.1:7 --side-share 1", "needs a percentage"),
    ("requests --check --target 198.18.0.1:7 --keys 1", "need --protocol memcached"),
    ("requests --check --target 198.18.0.1:7 --protocol memcached --get-share 101%", "0% to 100%"),
    ("hold --check --target 198.18.0.1:7 --server-metrics 198.18.0.1", "an address and a port"),
    ("bulk --check --target 198.18.0.1:7 --protocol http", "--protocol"),
    ("packets --check --target 198.18.0.1:7 --rate 1 --in-flight 1", "excludes --rate"),
    ("packets --check --target 198.18.0.1:7 --frame-size 63", "--frame-size needs"),
    ("packets --check --target [fd00::1]:7 --frame-size 64", "78 over IPv6"),
    ("packets --check --target 198.18.0.1:7 --link 10", "--link needs"),
    ("packets --check --target 198.18.0.1:7 --target-mac 02:00:00:00:01", "--target-mac needs"),
])
def test_bad_usage_exits_with_2_and_says_why(build, args, message):
    assert message in run(build.find("gyre-bench"), *args.split(), status=2).stderr
