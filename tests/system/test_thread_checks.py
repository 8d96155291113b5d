"""Every public function checks its thread (lib/base/role.h), or says that any may call it."""

import re

import pytest

import api_reference
from support.builds import SOURCE_ROOT
from support.commands import run

pytestmark = pytest.mark.quick

# These see only the public headers, and are checked by the calls that they make. The test kit runs
# on a test's own thread.
EXEMPT_FOLDERS = {"frame", "http", "resolve", "testkit", "websocket"}

# These have no object that leads to a worker or a pool.
EXEMPT_FUNCTIONS = {"gyre_main", "gyre_defaults_set", "gyre_defaults_worker_share",
                    "gyre_defaults_port", "gyre_defaults_tls_port", "gyre_defaults_refuse",
                    "gyre_task_remove_cleanup", "gyre_use_spare_cpus"}

# Every build stops a wait that is made outside its own task.
EXEMPT_PREFIX = "gyre_await_"

ANY_THREAD = re.compile(r"(^|\. )\s*Any thread")
DEFINITION = re.compile(r"(?ms)^(?!static)\w[^\n;]*?\b(gyre_\w+)\([^;{]*\)\n\{\n(.*?)^\}")


def functions_for_any_thread():
    found = set()
    for header in api_reference.HEADERS.glob("*.h"):
        opening, *entries = api_reference.read(header)
        for entry in entries:
            if ANY_THREAD.search(entry.comment) or ANY_THREAD.search(opening.comment):
                found.update(re.findall(r"\b(gyre_\w+)\(", " ".join(entry.code)))
    return found


def unchecked_functions():
    """Returns the file of each public function whose first statement is not a check."""
    exempt = EXEMPT_FUNCTIONS | functions_for_any_thread()
    library = SOURCE_ROOT / "lib"
    return {name: path for path in library.rglob("*.c")
            if path.relative_to(library).parts[0] not in EXEMPT_FOLDERS
            and not path.name.endswith(".bpf.c")  # Linux runs these
            for name, body in DEFINITION.findall(path.read_text())
            if name not in exempt and not name.startswith(EXEMPT_PREFIX)
            and not body.startswith("\tCHECK_")}


def test_each_public_function_starts_by_checking_its_thread():
    assert "gyre_conn_send" not in functions_for_any_thread()
    assert unchecked_functions() == {}


def test_only_the_sanitize_build_pays_for_the_checks(build):
    code = run("objdump", "--disassemble=gyre_conn_state", build.root / "lib/libgyre.so").stdout
    assert ("role_check" in code) == (build.root.name == "sanitize")
