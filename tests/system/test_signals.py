"""The signals that operators send to a server, and the rotation of its logs."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from support import metrics
from support.bench import result_of
from support.commands import curl
from support.ctl import Ctl
from support.echo_server import linux_echo_server
from support.http_client import Client
from support.links import LINUX_IP
from support.service import LITTLE_MEMORY
from support.streams import assert_echoes, read_to_end
from support.wait import wait_until

reopening = pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGUSR1], ids=["HUP", "USR1"])

REOPENING = r"^gyre: SIG(HUP|USR1): reopening the logs$"
IGNORED = r"^gyre: SIGUSR2 .* is ignored$"


@pytest.fixture
def start(launch):
    def server(*args, **options):
        return launch("signal-server", "--workers", 2, *args, port=7, **options,
                      settings={**LITTLE_MEMORY, "service.drain_timeout": "1h"})

    return server


def ready(server):
    server.wait_for_line("^gyre: ready")
    return server


def expect_reopening(server):
    for worker in range(2):
        server.expect(f"worker {worker} reopens")


@reopening
def test_every_worker_reopens_its_logs_and_goes_on(start, number):
    server = ready(start())
    sock = server.connect()
    server.signal(number)
    server.expect(REOPENING)
    expect_reopening(server)
    assert_echoes(sock, b"still here")
    server.allow("draining")


def test_a_hang_up_reopens_the_logs_even_if_the_reload_is_refused(start, tmp_path):
    file = tmp_path / "own.conf"
    file.touch()
    server = ready(start("--config", file))
    file.write_text("nonsense\n")
    server.signal(signal.SIGHUP)
    server.expect("not reloaded")
    expect_reopening(server)


def test_sigusr2_is_ignored_with_a_log_line(echo):
    echo.signal(signal.SIGUSR2)
    echo.expect(IGNORED)
    assert_echoes(echo.connect(), b"still here")


def signal_while_it_reads_its_file(start, path, *numbers):
    os.mkfifo(path)
    server = start("--config", path)
    with path.open("w"):
        for number in numbers:
            server.signal(number)
    return server


def test_signals_during_start_up_wait_for_the_workers(start, tmp_path):
    server = signal_while_it_reads_its_file(start, tmp_path / "fifo",
                                            signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
    for message in REOPENING, IGNORED, "not reloaded.*only a regular file":
        server.expect(message)
    expect_reopening(server)
    assert_echoes(ready(server).connect(), b"hello")
    server.allow("draining")


def test_sigquit_during_start_up_is_a_clean_stop(start, tmp_path):
    signal_while_it_reads_its_file(start, tmp_path / "fifo", signal.SIGQUIT).finish()


@reopening
def test_sigquit_drains_and_only_another_stop_cuts_that_short(start, number):
    server = ready(start())
    sock = server.connect()
    assert_echoes(sock, b"before")
    server.signal(signal.SIGQUIT)
    server.expect("draining")
    server.signal(number)
    server.signal(signal.SIGUSR2)
    server.expect(REOPENING)
    server.expect(IGNORED)
    expect_reopening(server)
    assert_echoes(sock, b"during")
    server.stop(signal.SIGQUIT)
    with pytest.raises(ConnectionResetError):
        read_to_end(sock)


@pytest.mark.parametrize("when", ["early", "late"])
def test_a_programs_own_handlers_keep_their_signals(start, tmp_path, when):
    (tmp_path / "own.conf").touch()
    server = ready(start("--config", tmp_path / "own.conf", env={"HANDLERS": when}))
    for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2:
        server.signal(number)
        server.expect(f"^handled {number:02}$")
    assert_echoes(server.connect(), b"still here")
    server.allow("draining")


def test_gyre_ctl_leaves_a_reload_to_the_programs_own_handler(start, build):
    server = ready(start(env={"HANDLERS": "early"}))
    assert "the program handles itself" in Ctl(build).run("reload").stdout
    server.expect(f"^handled {signal.SIGHUP:02}$")
    server.allow("draining")


def test_gyre_ctl_sends_sighup_to_a_program_that_has_blocked_it(start, build):
    server = ready(start(wrapper=["env", "--block-signal=HUP"]))
    assert "the program handles itself" in Ctl(build).run("reload").stdout
    pending = re.search(r"ShdPnd:\s(\w+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    assert int(pending, 16) == 1 << (signal.SIGHUP - 1)


def test_standard_error_follows_a_rotation_or_keeps_its_file(launch, tmp_path):
    def wait_for(text, path):
        wait_until(lambda: path.is_file() and text in path.read_text(), f"{text!r} in {path.name}")

    log = tmp_path / "log"
    server = launch("gyre-echo", wrapper=["sh", "-c", f'exec "$@" >{log} 2>&1', "sh"])
    wait_for("gyre: ready", log)
    old = log.rename(tmp_path / "old")
    log.mkdir()
    server.signal(signal.SIGUSR1)
    wait_for(f"can't reopen {log}, so the old file stays in use: Is a directory", old)
    wait_for("SIGUSR1: reopening", old)

    log.rmdir()
    server.signal(signal.SIGHUP)
    wait_for("SIGHUP: reopening", log)
    assert str(old) not in server.open_files()
    server.stop()
    assert "Sanitizer" not in log.read_text()


@pytest.fixture
def access_log(tmp_path):
    return tmp_path / "access.log"


@pytest.fixture
def logging_httpd(serve, access_log):
    server = serve("gyre-httpd", "--workers", 2, "--access-log", access_log,
                   settings={**LITTLE_MEMORY, **metrics.LISTEN, "memory.application": "64MiB"})
    server.allow(f"{REOPENING}|^gyre: reloaded$")
    return server


@reopening
def test_an_idle_server_lets_go_of_a_rotated_access_log(logging_httpd, access_log, number):
    old = access_log.rename(access_log.with_suffix(".1"))
    logging_httpd.signal(number)
    wait_until(lambda: access_log.exists() and str(old) not in logging_httpd.open_files(),
               "the new file to replace the old")


def test_rotation_under_load_loses_no_line(logging_httpd, access_log):
    clients, sent = [Client(logging_httpd) for _ in range(8)], []
    for rotation in range(10):
        for client in clients:
            targets = [f"/absent?{len(sent) + each}" for each in range(20)]
            client.send("".join(f"GET {each} HTTP/1.1\r\nHost: a\r\n\r\n"
                                for each in targets).encode())
            sent += targets
        access_log.rename(access_log.with_suffix(f".{rotation}"))
        logging_httpd.signal(signal.SIGUSR1)
        assert {client.read().status for client in clients for _ in range(20)} == {404}
        wait_until(access_log.exists, "the new file")
    logging_httpd.stop()
    logged = [line.split()[6] for path in access_log.parent.glob("access.*")
              for line in path.read_text().splitlines()]
    assert sorted(logged) == sorted(sent)


def test_an_access_log_that_cannot_be_reopened_keeps_the_old_file(logging_httpd, access_log):
    old = access_log.with_suffix(".1")
    access_log.rename(old)
    access_log.mkdir()
    logging_httpd.signal(signal.SIGUSR1)
    logging_httpd.expect("can't reopen the access log .* old file stays in use: Is a directory")
    curl(logging_httpd.url("/absent?kept"))
    wait_until(lambda: "?kept" in old.read_text(), "the line in the old file")

    old.unlink()
    curl(logging_httpd.url("/absent?lost"))
    logging_httpd.expect("can't write the access log .*: Is a directory")
    wait_until(lambda: metrics.scrape().total("gyre_httpd_access_log_dropped_total") == 1,
               "the line to be counted")

    access_log.rmdir()
    curl(logging_httpd.url("/absent?new"))
    logging_httpd.stop()
    assert "?new" in access_log.read_text()


def test_a_log_at_the_limit_on_a_files_size_does_not_end_the_server(logging_httpd):
    resource.prlimit(logging_httpd.pid, resource.RLIMIT_FSIZE, (1, 1))
    curl(logging_httpd.url("/absent"))
    logging_httpd.expect("can't write the access log .*: File too large")


@pytest.mark.release_only
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT], ids=["HUP", "QUIT"])
def test_a_load_ends_with_its_result_so_far(start_bench, number):
    with linux_echo_server() as port:
        bench = start_bench(f"{LINUX_IP}:{port}", "--warmup", 0, "--duration", "1h",
                            "--connections", 1, mode="hold")
        bench.wait_for_line(" 1 held")
        bench.signal(number)
        result = result_of(bench, status=1)  # it fails because it has made no request yet
    assert result["interrupted"] and result["held"] == 1
