"""Reloading the configuration on SIGHUP, which the library does for every program."""

from pathlib import Path

import pytest

from support.reload import reload
from support.service import LITTLE_MEMORY

pytestmark = pytest.mark.quick

POOL = {"class": "blocking", "threads": 1, "depth": 16, "ageing": "1s"}


def ask(sock, request=b"w"):
    sock.sendall(request)
    return sock.makefile().readline().strip()


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "own.conf"
    path.write_text("[own]\ntitle = first\nmotto = one\n")
    return path


@pytest.fixture
def server(serve, file):
    return serve("reload-server", "--config", file, "--workers", 2, port=7, settings=LITTLE_MEMORY)


def test_a_running_job_keeps_its_settings_while_the_workers_move_on(server, file):
    waiting, socks = server.connect(), [server.connect() for _ in range(12)]
    for held, later in [("one", "two"), ("two-4", "three")]:
        waiting.sendall(b"j")
        server.expect(f"holding {held}$")
        for number in range(5):
            file.write_text(f"[own]\ntitle = first\nmotto = {later}-{number}\n")
            assert reload(server)[-1] == "gyre: reloaded"
            assert {ask(sock) for sock in socks} == {f"first {later}-{number}"}
        assert ask(waiting, b"g") == f"first {held}"


def test_what_a_reload_cannot_do_is_named(server, file):
    sock = server.connect()
    file.write_text("[own]\ntitle = second\nmotto = two\n[tcp]\nbacklog = 7\nmin_rto = 0.2s\n"
                    "[pool.new]\nclass = cpu\n[log]\nlevel = warning\n")
    lines = reload(server)
    server.expect("has changed, and needs a restart")
    assert {line.split()[-7] for line in lines[:-1]} == \
        {"own.title", "tcp.backlog", "pool.new.class"}
    assert ask(sock) == "first two"
    assert ask(sock, b"gj") == "first two"

    for text, cause in [("[own]\nmotto = bad\nmoto = 1", "own.conf:3: .*did you mean motto"),
                        ("[own]\nmotto = bad\nlow = 11", "low is above high"),
                        ("[own]\nmotto = bad\nlow = 11\nhigh = 12", "until a restart .*low is")]:
        file.write_text(text)
        reload(server)
        server.expect(f"not reloaded, and nothing has changed: .*{cause}")
    file.unlink()
    assert "No such file" in reload(server)[-1]
    file.mkdir()
    assert "only a regular file" in reload(server)[-1]
    assert ask(sock) == "first two"
    assert "holding" not in server.log, "log.level was reloaded"


def test_every_key_that_needs_a_restart_is_named_however_many_there_are(serve, file):
    def write_pools(prefix):
        pools = [f"pool.{prefix}{number:030}" for number in range(28)]
        body = "".join(f"{leaf} = {value}\n" for leaf, value in POOL.items())
        file.write_text("".join(f"[{pool}]\n{body}" for pool in pools))
        return {f"{pool}.{leaf}" for pool in pools for leaf in POOL}

    old = write_pools("a")
    server = serve("reload-server", "--config", file, port=7, settings=LITTLE_MEMORY)
    server.allow("has changed, and needs a restart")
    changed = old | write_pools("b")
    assert len("".join(changed)) > 8192
    assert {line.split()[1] for line in reload(server)[:-1]} == changed


def test_a_secret_flag_leaves_the_command_line_and_outlives_a_reload(serve, file):
    server = serve("reload-server", "--config", file, "--token", "hunter1", "--token=hunter2",
                   "--set", "own.token = hunter3 ", port=7, settings=LITTLE_MEMORY)
    assert b"hunter" not in Path(f"/proc/{server.pid}/cmdline").read_bytes()
    assert reload(server)[-1] == "gyre: reloaded"
    assert ask(server.connect(), b"s") == "hunter3"
    assert "hunter" not in server.log


def test_a_secrets_file_is_read_again_without_a_configuration_file(serve, tmp_path):
    token = tmp_path / "token"
    token.write_text("hunter1\n")
    server = serve("reload-server", "--token-file", token, port=7, settings=LITTLE_MEMORY)
    token.write_text("hunter2\n")
    assert reload(server)[-1] == "gyre: reloaded"
    token.write_text("")
    assert "token is empty" in reload(server)[-1]
    assert ask(server.connect(), b"s") == "hunter2"
    assert "hunter" not in server.log
