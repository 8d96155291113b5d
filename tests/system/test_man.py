"""The man pages, as man shows them."""

import re

import pytest

from support.builds import SOURCE_ROOT
from support.commands import run

pytestmark = pytest.mark.release_only

PROGRAMS = ["gyre-bench packets", "gyre-bench rfc2544",
            "gyre-bench requests", "gyre-bench bulk", "gyre-echo",
            "gyre-cache", "gyre-httpd", "gyre-proxy"]
PAGES = sorted(path.name.removesuffix(".md") for path in SOURCE_ROOT.glob("docs/man/gyre*"))
SHARED_SECTIONS = ("service.", "device.", "net.", "tcp.", "memory.", "pool.", "log.", "metrics.",
                   "watchdog.", "task.", "tls.", "kernel.")


def path_of(build, page):
    return build.root / "docs/man" / page


def show(build, page):
    return run("env", "LC_ALL=C.UTF-8", "MANWIDTH=80", "man", "--warnings=w", "--local-file",
               path_of(build, page))


def words_of(build, page):
    return set(re.findall(r"[\w.-]*\w", show(build, page).stdout))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_renders_cleanly_and_can_be_indexed(build, page):
    shown = show(build, page)
    assert shown.stderr == ""
    assert not re.search(r"\|---|<!--|`|\]\(", shown.stdout), "some Markdown is left"
    assert f'"{page[:-2]} - ' in run("lexgrog", path_of(build, page)).stdout


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_flag_and_key_is_in_a_page(build, program):
    program, *mode = program.split()
    usage = run(build.find(program), *mode, "--help").stdout
    flags = set(re.findall(r"(?m)^  (--[\w-]+)", usage))
    keys = set(re.findall(r"(?m)^  (\w+\.[\w.]+)", usage))
    shared = {key for key in keys if key.startswith(SHARED_SECTIONS)}
    assert "--device" in flags and "tcp.backlog" in shared and keys - shared

    common, own = words_of(build, "gyre.conf.5"), words_of(build, f"{program}.1")
    assert shared - common == set()
    assert flags - common - own == set()
    # A program's page may give its key without the section, or as the flag of the same name.
    for key in keys - shared:
        name = key.rpartition(".")[2]
        assert own & {key, name, "--" + name.replace("_", "-")}, key


def test_every_command_of_gyre_ctl_is_in_its_page_with_its_flags(build):
    ctl, words = build.find("gyre-ctl"), words_of(build, "gyre-ctl.8")
    commands = re.findall(r"(?m)^  ([a-z]+)  ", run(ctl, "--help").stdout)
    assert "unbind" in commands
    for command in commands:
        assert {command, *re.findall(r"--[\w-]+", run(ctl, command, "--help").stdout)} <= words
