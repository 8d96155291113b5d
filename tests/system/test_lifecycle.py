"""How the programs start, refuse to start, and stop."""

import signal

import pytest

from support.commands import run
from support.streams import assert_echoes, read_to_end

programs = pytest.mark.parametrize("program", ["gyre-echo", "gyre-httpd"])
signals = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT],
                                  ids=["INT", "TERM", "QUIT"])

DEVICE, ADDRESS = ["--device", "net_null0"], ["--address", "198.18.0.2/24"]
REQUEST = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"


@programs
@signals
def test_a_signal_stops_a_server_that_has_just_started(serve, program, number):
    server = serve(program)
    server.stop(number)
    assert server.lines[-1].startswith("gyre: ready")
    assert server.output == ""


@programs
@signals
def test_a_signal_closes_open_connections_in_order(serve, program, number):
    server = serve(program)
    socks = [server.connect() for _ in range(20)]
    for sock in socks:
        sock.sendall(REQUEST)
        assert sock.recv(1)
    server.stop(number)
    for sock in socks:
        assert read_to_end(sock).endswith((b"\r\n\r\n", b"Not Found"))


def test_a_peer_that_never_reads_cannot_hold_up_a_stop(serve):
    echo = serve("gyre-echo", settings={"service.drain_timeout": "200ms"})
    sock = echo.connect()
    sock.settimeout(0.5)
    with pytest.raises(TimeoutError):
        for _ in range(1000):
            sock.sendall(bytes(1 << 20))
    echo.stop()


@pytest.mark.quick
def test_a_stop_with_jobs_on_both_pools_is_clean(httpd):
    for path in ("/work?us=20000", "/sleep?ms=100") * 8:
        sock = httpd.connect()
        # The first answer shows that the request behind it has been read.
        sock.sendall(REQUEST + f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        assert sock.recv(1)
    httpd.stop()


def test_a_flag_that_loses_to_a_later_one_is_named_at_the_start_and_by_check(serve, build):
    flags = ["--name", "first", "--set", "service.name=second"]
    warning = ('gyre: service.name is given more than once: the last wins, and "first" is '
               "dropped")
    checked = run(build.find("gyre-echo"), *flags, "--check")
    assert checked.stderr == warning + "\n" and "name = second\n" in checked.stdout
    echo = serve("gyre-echo", *flags)
    assert echo.lines[0] == warning and "ready: second " in echo.log


def test_the_port_flag_moves_the_service(serve):
    assert_echoes(serve("gyre-echo", port=7007).connect(), b"hello")


@programs
def test_help_lists_the_flags(build, program):
    assert "--device" in run(build.find(program), "--help").stdout


@programs
@pytest.mark.parametrize("args, named", [
    ([], "--device"),
    (DEVICE, "--address"),
    ([*DEVICE, *ADDRESS, "--bogus"], "--bogus"),
    ([*DEVICE, *ADDRESS, "--port", "70000"], "70000"),
    ([*DEVICE, *ADDRESS, "--set", "tcp.backlgo=1"], "backlog"),
    ([*DEVICE, *ADDRESS, "--config", "absent.ini"], "absent.ini"),
], ids=["no_device", "no_address", "flag", "value", "key", "file"])
def test_bad_usage_exits_with_2_and_names_the_cause(build, program, args, named):
    done = run(build.find(program), *args, status=2)
    assert named in done.stderr
    assert done.stdout == ""


@programs
@pytest.mark.parametrize("device", ["net_pcap0,iface=absent0", "net_absent0", "ffff:ff:1f.7"])
def test_a_missing_device_exits_with_1_and_is_named(launch, program, device):
    server = launch(program, device=device, settings={"memory.hugepages": "no"})
    server.finish(status=1)
    assert device.split(",")[0] in server.log
    assert "gyre: ready" not in server.log


@pytest.mark.release_only
def test_memory_that_is_only_reserved_is_not_touched(serve):
    echo = serve("gyre-echo", settings={"memory.application": "4GiB"})
    with open(f"/proc/{echo.pid}/status") as status:
        peak_kib, = (int(line.split()[1]) for line in status if line.startswith("VmHWM:"))
    assert peak_kib < 1 << 20
