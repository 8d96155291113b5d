"""The arguments of --eal win over Gyre's own, on every DPDK."""

import os
from pathlib import Path

import pytest

from support.service import LITTLE_MEMORY
from support.streams import assert_echoes
from support.tls import Authority


@pytest.fixture
def start(launch):
    """One worker and one service core, so a plain service needs the lcores 0, 1 and 2."""
    return lambda arguments, *flags, **settings: launch(
        "gyre-echo", "--workers", 1, "--eal", arguments, *flags,
        settings={**LITTLE_MEMORY, "pool.cpu.threads": 1, **settings})


def assert_serves(echo):
    echo.expect("^gyre: ready")
    assert_echoes(echo.connect(), b"hello")


def refusal(echo):
    echo.finish(status=1)
    return echo.lines[-1]


def runtime_directory(echo):
    environment = Path(f"/proc/{echo.pid}/environ").read_text().split("\0")
    return Path(dict(pair.split("=", 1) for pair in environment if pair)["RUNTIME_DIRECTORY"])


@pytest.mark.parametrize("arguments", ["-m 777", "-m777"])
def test_the_users_memory_size_wins(start, arguments):
    echo = start(arguments)
    assert_serves(echo)
    [heap] = (link for name, link in echo.open_files().items() if "nohuge" in name)
    assert heap.stat().st_size == 777 << 20


def test_the_users_file_prefix_wins(start):
    echo = start("--file-prefix other")
    assert_serves(echo)
    assert (runtime_directory(echo) / "dpdk/other/dpdk_telemetry.v2").is_socket()


def test_the_user_may_ask_for_telemetry(start):
    echo = start("--telemetry", **{"metrics.telemetry": "no"})
    assert_serves(echo)
    assert list(runtime_directory(echo).glob("dpdk/*/dpdk_telemetry.v2"))


def test_the_users_lcores_win(start):
    """Gyre itself would give the worker a single CPU."""
    cpus = os.sched_getaffinity(0)
    echo = start(f"--lcores=(0-2)@({','.join(map(str, cpus))})")
    assert_serves(echo)
    [worker] = echo.threads("gyre-worker")
    assert os.sched_getaffinity(worker) == cpus


def test_lcores_that_leave_out_those_for_tls_are_refused_if_it_is_used(start, tmp_path):
    echo = start(f"--lcores=(0-2)@{min(os.sched_getaffinity(0))}",
                 *Authority(tmp_path).server().flags)
    echo.expect("DPDK has too few lcores left for tls.threads")
    echo.finish(status=1)


def test_the_user_may_repeat_gyres_switches(start):
    assert_serves(start("--no-huge --no-shconf --no-pci --no-telemetry",
                        **{"metrics.telemetry": "no"}))


@pytest.mark.parametrize("arguments", [
    "--lcores (0,1)@{cpu}", "--lcores (0,2,3)@{cpu}", "-l {cpu}", "--main-lcore 1"])
def test_lcores_that_leave_out_a_thread_are_refused(start, arguments):
    echo = start(arguments.format(cpu=min(os.sched_getaffinity(0))))
    assert refusal(echo).endswith(
        "--eal must give lcores 0 to 2, with 0 as the main one; to choose CPUs, use --cpus")


def test_an_argument_that_dpdk_does_not_know_is_named(start):
    echo = start("--bogus")
    assert "check --eal" in refusal(echo)
    assert "--bogus" in echo.log


def test_a_failure_quotes_what_dpdk_said_about_its_cause(launch):
    echo = launch("gyre-echo", device="net_pcap0,iface=absent0")
    assert "absent0" in refusal(echo).partition("(DPDK said: ")[2]
