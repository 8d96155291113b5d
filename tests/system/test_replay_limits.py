"""A replay's clocks, threads and limits, and what it refuses, on captures that the tests write."""

import os
import signal

import pytest

from support.commands import run
from support.frames import ACK, FIN, SYN, Host, Tcp, Udp, encode, ip_frame
from support.process import Process
from support.replay import GYRE, PEER, to_gyre
from support.replayed import SMALL, connection, datagrams, replay, streams, write_timed

START_S = 1_700_000_000
DAY_S = 86400
CLIENT_HELLO = bytes.fromhex("1603010004" "01000000")
SHORT_LIMIT = "--set=service.replay_timeout=1s"


@pytest.fixture
def capture_of(tmp_path):
    """Writes the frames to a file, a given time apart."""
    def write(frames, gap_s=0.01, start_s=START_S):
        return write_timed(tmp_path / "in.pcap",
                           [(start_s + i * gap_s, frame) for i, frame in enumerate(frames)])

    return write


@pytest.fixture
def ask(build, capture_of, tmp_path):
    """Replays one datagram for each letter to replay-server. Returns the answers and the log."""
    def play(letters, *args, status=0, **timing):
        frames = [to_gyre(Udp(1000 + i, 7, letter.encode())) for i, letter in enumerate(letters)]
        log = replay(build.find("replay-server"), capture_of(frames, **timing), "--record",
                     tmp_path / "out.pcap", *args, status=status).stderr
        return [answer.decode() for answer in datagrams(tmp_path / "out.pcap")], log

    return play


def test_the_wall_clock_and_random_numbers_follow_from_the_capture(ask):
    answers, _ = ask("ccr", gap_s=DAY_S)
    assert answers[:2] == [f"{START_S}000000", f"{START_S + DAY_S}000000"]
    assert ask("r")[0] == answers[2:] != ask("r", start_s=START_S + 1)[0]


def test_each_worker_has_its_thread_and_polls_and_a_job_may_wait_for_mail(ask):
    answers, _ = ask("t" * 20 + "pm", "--workers", 4)
    assert answers == ["same"] * 20 + ["polled", "mailed"]


def test_no_line_of_the_log_is_lost(ask):
    _, log = ask("l" * 20)
    assert log.count(" line ") == 20 * 200


def test_a_service_that_stops_itself_sets_the_status(ask):
    answers, log = ask("sc", status=3)
    assert answers == ["stopping"] and "stopped itself before the capture's end" in log


def test_a_service_that_is_never_idle_is_given_up(ask):
    assert "never runs out of work" in ask("b", SHORT_LIMIT, status=1)[1]


def test_time_stands_still_for_jobs_and_a_job_may_watch_the_clock(build, capture_of, tmp_path):
    requests = b"".join(b"GET /%s HTTP/1.1\r\nHost: a\r\n\r\n" % target
                        for target in (b"sleep?ms=100", b"work?us=20000"))
    record = tmp_path / "out.pcap"
    replay(build.find("gyre-httpd"), capture_of(connection(requests, 80), gap_s=0), "--demo",
           "--record", record, "--set=memory.application=64MiB")
    assert streams(record)[0].count(b"HTTP/1.1 200 OK") == 2


def test_a_job_that_never_returns_is_given_up_and_a_signal_ends_the_wait(build, capture_of,
                                                                         tmp_path):
    os.mkfifo(tmp_path / "gate")
    program, capture = build.find("pool-server"), capture_of(connection(b"g"))
    flags = [f"--set=test.gate={tmp_path / 'gate'}", "--set=pool.database.threads=1"]
    log = replay(program, capture, *flags, SHORT_LIMIT, status=1).stderr
    assert "(service.replay_timeout), because a job of pool.blocking" in log

    process = Process(program, "--replay", capture, "--address=198.18.0.2/24", *SMALL, *flags)
    with open(tmp_path / "gate", "wb"):  # this returns once the job has opened the other end
        process.signal(signal.SIGINT)
        process.wait_for_line("interrupted")
    assert process.wait() == 1


@pytest.mark.release_only
def test_a_client_cuts_off_an_answer_that_is_far_longer(build, capture_of, tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 40)
    os.utime(tmp_path / "huge", (START_S, START_S))
    capture = capture_of(connection(b"GET /huge HTTP/1.1\r\nHost: a\r\n\r\n", 80))
    log = replay(build.find("gyre-httpd"), capture, "--root", tmp_path,
                 "--set=memory.application=64MiB").stderr
    assert "reset 1 connection that had got 64 MiB more" in log


def test_a_client_behind_a_router_needs_a_gateway(build, capture_of):
    far = Host(PEER.mac, "198.19.0.9")
    echo, capture = build.find("gyre-echo"), capture_of([encode(ip_frame(far, GYRE, Udp(9, 7)))])
    assert "no route to the client 198.19.0.9:9" in replay(echo, capture, status=1).stderr
    assert "1 in, 1 out" in replay(echo, capture, "--gateway", "198.18.0.254").stderr


def test_other_ports_and_outgoing_connections_are_named_but_the_rest_is_played(build, capture_of):
    capture = capture_of([*connection(CLIENT_HELLO, 443), *connection(b"hello"),
                          encode(ip_frame(GYRE, PEER, Tcp(5000, 80, SYN)))])
    log = replay(build.find("gyre-echo"), capture).stderr
    assert "1 closed" in log and "the first refusal was on port 443" in log
    assert "left out 1 outgoing connection" in log


@pytest.mark.parametrize("program, frames, flags, message", [
    ("gyre-echo", connection(CLIENT_HELLO), [], "can't replay TLS to 198.18.0.2:7"),
    ("gyre-proxy", connection(b"hello"),
     ["--port=7", "--upstream=198.18.0.9:80", "--set=memory.application=64MiB"],
     "can't replay the service's outgoing connection to 198.18.0.9:80"),
    ("gyre-echo", connection(b"hello", 8080), [], "the first went to port 8080, so check --port"),
    ("gyre-echo", [to_gyre(Udp(9, 53))], [], "the first went to port 53, so check --port"),
    ("gyre-echo", connection(b"hello"), ["--record=/dev/full"], "No space left"),
    ("pool-server", connection(b"w"),
     ["--set=test.database_is_down=yes", "--set=pool.database.threads=2"],
     "on_thread_start of pool.database failed"),
], ids=["tls", "outgoing", "tcp_port", "udp_port", "full_disk", "start_hook"])
def test_a_replay_that_fails_names_the_cause(build, capture_of, program, frames, flags, message):
    assert message in replay(build.find(program), capture_of(frames), *flags, status=1).stderr


def test_the_files_are_checked_before_anything_is_played(build, capture_of):
    echo, capture = build.find("gyre-echo"), capture_of(connection(b"hello"), gap_s=4 * DAY_S)
    before = capture.read_bytes()
    assert "would overwrite" in replay(echo, capture, "--record", capture, status=1).stderr
    assert capture.read_bytes() == before
    assert "spans 8 days" in replay(echo, capture, status=1).stderr


def test_gyre_bench_refuses_a_replay(build, capture_of):
    done = run(build.find("gyre-bench"), "requests", "--target=198.18.0.1:7", *SMALL,
               "--address=198.18.0.2/24", "--replay", capture_of(connection(b"hello")), status=1)
    assert "gyre-bench measures real time" in done.stderr


def test_an_answer_that_comes_only_after_the_next_request_is_late(build, capture_of, tmp_path):
    def segment(flags, seq, ack, data=b""):
        return to_gyre(Tcp(40000, 7, flags, 101 + seq, 1 + ack, data=data))

    program, gold = build.find("replay-server"), tmp_path / "gold.pcap"
    capture = capture_of([segment(SYN, -1, -1), segment(ACK, 0, 0, b"a"), segment(ACK, 1, 1, b"b"),
                          segment(ACK, 2, 2, b"."), segment(FIN | ACK, 3, 3)])
    assert "gave up" not in replay(build.find("gyre-echo"), capture, "--record", gold).stderr
    late = tmp_path / "late.pcap"
    log = replay(program, capture, "--expect", gold, "--record", late, status=1).stderr
    assert streams(late) == streams(gold) == [b"ab."]
    assert "1 client gave up waiting" in log
    assert "is late: the client sent 1 bytes, and gave up waiting with 0 of the 1 bytes" in log
    replay(program, capture, "--expect", late)


def test_a_service_that_no_longer_closes_first_differs(build, capture_of, tmp_path):
    closing, gold = build.find("replay-server"), tmp_path / "gold.pcap"
    capture = capture_of(connection(b"Bye. Now go!"))
    replay(closing, capture, "--record", gold)
    replay(closing, capture, "--expect", gold)
    for played in (capture, gold):
        log = replay(build.find("gyre-echo"), played, "--expect", gold, status=1).stderr
        assert "ends late: the service's FIN was expected before the client's FIN" in log


def test_only_a_replay_that_completes_replaces_an_older_record(build, capture_of, tmp_path):
    echo, capture = build.find("gyre-echo"), capture_of(connection(b"hello"))
    gold, link = tmp_path / "gold.pcap", tmp_path / "link.pcap"
    gold.write_bytes(b"older")
    link.symlink_to(gold)
    files = set(tmp_path.iterdir())
    replay(echo, capture, "--record", link, "--port=8", status=1)
    assert gold.read_bytes() == b"older"
    replay(echo, capture, "--record", link)
    assert streams(gold) == [b"hello"] and set(tmp_path.iterdir()) == files

    piped = tmp_path / "piped.pcap"
    replay(echo, capture, "--record=/dev/stdout", wrapper=["sh", "-c", '"$@" | cat >"$0"', piped])
    assert streams(piped) == [b"hello"]


def test_a_signal_ends_the_wait_for_a_pipe(build, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = Process(build.find("gyre-echo"), "--replay", tmp_path / "pipe",
                      "--address=198.18.0.2/24", *SMALL)
    with open(tmp_path / "pipe", "wb"):  # this returns once the program has opened the other end
        process.signal(signal.SIGTERM)
        process.wait_for_line("interrupted")
    assert process.wait() == 1


def test_a_udp_port_that_is_no_longer_bound_differs(build, capture_of, tmp_path):
    program, gold = build.find("replay-server"), tmp_path / "gold.pcap"
    capture = capture_of([to_gyre(Udp(9, port, b"no answer")) for port in (7, 8)])
    assert "refused 1 datagram to UDP ports" in replay(program, capture, "--record", gold).stderr
    log = replay(program, capture, "--expect", gold, "--port=8", status=1).stderr
    assert "UDP port 7 is closed, and was expected to be open" in log
