"""gyre-httpd's virtual hosts, the reload of its keys, and its readiness."""

import gzip
import os
import signal

import pytest

from support import metrics
from support.cache import assert_same
from support.commands import curl, run
from support.http_client import Client
from support.reload import reload
from support.service import WAIT_NOTE
from support.site import (
    FILES, SETTINGS, assert_downloads_outlast, get, make_short_fifo, request, stall_the_log,
    start_download, write_old_file, write_site)
from support.wait import wait_until

GZIP = "Accept-Encoding: gzip"
RELOADED = ["gyre: reloaded"]


@pytest.fixture
def make_root(tmp_path):
    """Each root's home page holds the root's name. All such pages have the same time."""
    def make(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.html").write_text(name)
        os.utime(tmp_path / name / "index.html", (1e9, 1e9))
        return tmp_path / name

    return make


@pytest.fixture
def configure(tmp_path):
    def write(*lines):
        (tmp_path / "httpd.conf").write_text("\n".join(["[httpd]", *lines, ""]))
        return "--config", tmp_path / "httpd.conf"

    return write


def test_each_host_gets_its_own_files_and_headers(serve, make_root, configure):
    one = make_root("one")
    server = serve("gyre-httpd", settings=SETTINGS | metrics.LISTEN, *configure(
        f"root = {make_root('default')}", f"host = *.example.com {make_root('any')}",
        f"host = Example.com. {one}", f"host = www.example.com \t{one}",
        f"host = *.b.example.com {make_root('a b')}", f"host = [fd00::2] {make_root('six')}",
        "header = /* X-Site: all", "header = example.com/* X-Site: bare",
        "header = *.b.example.com/*.html X-Site: deep"))
    client = Client(server)
    for host, root, header in [
            ("example.com", "one", "bare"), ("EXAMPLE.com.:8080", "one", "bare"),
            ("example.com:", "one", "bare"), ("www.example.com", "one", "all"),
            ("x.example.com", "any", "all"), ("x.y.example.com.", "any", "all"),
            ("b.example.com", "any", "all"), ("x.B.example.com:80", "a b", "deep"),
            ("x." * 2000 + "b.example.com", "a b", "deep"), ("[FD00::2]:80", "six", "all"),
            ("[fd00::3]", "default", "all"), ("notexample.com", "default", "all"),
            (".example.com", "default", "all"), ("example.com.org", "default", "all"),
            ("example.com..", "default", "all"), ("", "default", "all")] * 2:
        response = get(client, "/", host=host)
        assert (response.body.decode(), response.headers["X-Site"]) == (root, header), host
    assert metrics.scrape().total("gyre_httpd_cache_lookups_total", result="hit") > 0

    assert get(client, "http://x.example.com:80", host="example.com").body == b"any"
    assert get(client, "/../any/index.html", host="example.com").status == 400
    (one / "other").symlink_to("../any")
    assert get(client, "/other/", host="example.com").status == 404
    assert client.ask(b"GET / HTTP/1.0\r\n\r\n").body == b"default"
    assert curl("--resolve", f"example.com:80:{server.address}", "http://example.com/") == "one"


def test_the_most_hosts_are_served_and_without_a_default_others_get_404(serve, make_root,
                                                                        configure):
    roots = [make_root(str(number)) for number in range(7)]
    client = Client(serve("gyre-httpd", settings=SETTINGS,
                          *configure(*(f"host = h{n}.test {roots[n % 7]}" for n in range(4096)))))
    for number in range(0, 4096, 45):
        assert int(get(client, "/", host=f"h{number}.test").body) == number % 7
    assert get(client, "/", host="h4096.test").status == 404


@pytest.mark.release_only
def test_a_bad_host_is_refused_with_its_cause(build, configure):
    check = [build.find("gyre-httpd"), "--check", "--device", "net_null0",
             "--address", "198.18.0.2/24"]
    for cause, *hosts in [
            ("a name and a folder", "a.test"), ("port", "a.test:80 /"), ("port", "fd00::2 /"),
            ("*.example.com", "a.*.test /"), ("*.example.com", "* /"), ("ASCII", "é.test /"),
            ("one host name", "a.test,b.test /"), ("one host name", ".a.test /"),
            ("253", "a" * 254 + " /"), ("A.test. is given twice", "a.test /", "A.test. /tmp"),
            ("No such file", "a.test /none"), ("Not a directory", "a.test /dev/null"),
            ("4096", *(f"h{n} /" for n in range(4097)))]:
        problem = run(*check, *configure(*(f"host = {host}" for host in hosts)), status=2).stderr
        assert "httpd.host" in problem and cause in problem, problem


def test_a_reload_changes_the_site_and_downloads_finish_with_their_old_files(serve, tmp_path,
                                                                             make_root, configure):
    old, new = write_site(tmp_path / "old"), make_root("new")
    for name in (".home", "film.mp4", "app.js"):
        write_old_file(new / name, name.encode() * 100)
    server = serve("gyre-httpd", *configure(f"root = {old}", "header = /* X-Old: 1"),
                   settings=SETTINGS)
    client = Client(server)
    downloads = {name: start_download(server, name) for name in ("/film.mp4", "/photo.jpg")}
    assert get(client, "/app.js", GZIP).headers["Content-Encoding"] == "gzip"

    configure(f"root = {new}", f"host = old {old}", "index = .home", "dot_files = yes",
              "header = /* X-New: 1", "gzip_level = 0")
    for _ in range(2):  # the second frees the settings of the first
        assert reload(server) == RELOADED
    assert get(client, "/").body == get(client, "/.home").body == b".home" * 100
    assert get(client, "/app.js").body == b"app.js" * 100
    response = get(client, "/app.js", GZIP, host="old")
    assert_same(response.body, FILES["/app.js"])
    assert "X-New" in response.headers and "X-Old" not in response.headers
    for name, (download, head) in downloads.items():
        assert_same(download.read_body(head), FILES[name])

    for bad in (f"root = {tmp_path}/none", f"host = b {tmp_path}/none"):
        configure(f"host = a {old}", bad)
        assert "No such file" in reload(server)[0]
        assert get(client, "/").body == b".home" * 100

    sizes = set()
    for level in (1, 12):
        configure(f"root = {old}", f"gzip_level = {level}")
        assert reload(server) == RELOADED
        sizes.add(len(get(client, "/app.js", GZIP).body))
    assert len(sizes) == 2 and max(sizes) < len(FILES["/app.js"])


def test_a_download_keeps_a_root_that_reloads_have_dropped(serve, tmp_path, make_root, configure):
    """The download has no entry in the cache, and opens its file only after the reloads."""
    old, fifo = write_site(tmp_path / "old"), tmp_path / "log"
    reader = make_short_fifo(fifo)
    server = serve("gyre-httpd", "--access-log", fifo, *configure(f"root = {old}"),
                   settings=SETTINGS | metrics.LISTEN | {"pool.blocking.threads": 1})
    client = Client(server)
    stall_the_log(client, reader)
    client.send(request("/film.mp4"))
    wait_until(lambda: metrics.scrape().total("gyre_httpd_cache_lookups_total"), "the request")
    server.allow(WAIT_NOTE)
    for name in ("one", "two"):
        configure(f"root = {make_root(name)}")
        assert RELOADED[0] in reload(server)

    os.set_blocking(reader, True)
    with open(reader) as log:
        for _ in range(10):
            log.readline()
        assert_same(client.read().body, FILES["/film.mp4"])
        server.close_connections()
        server.signal(signal.SIGTERM)
        server.finish()


def test_moving_a_link_publishes_a_release_with_its_siblings(serve, tmp_path, make_root, configure):
    def publish(name):
        (tmp_path / "next").symlink_to(name)
        os.replace(tmp_path / "next", tmp_path / "current")

    for name in ("one", "two"):  # the two differ in neither size nor time
        run("gzip", "--keep", make_root(name) / "index.html")
    (tmp_path / "two/.env").write_text("secret")
    run("gzip", "--keep", tmp_path / "two/.env")
    (tmp_path / "two/old.html").symlink_to("../one/index.html")
    write_old_file(tmp_path / "two/old.html.gz", gzip.compress(b"one"))
    publish("one")
    server = serve("gyre-httpd", *configure(f"host = a {tmp_path}/current"), settings=SETTINGS)
    client = Client(server)
    assert gzip.decompress(get(client, "/", GZIP).body) == b"one"

    publish("two")
    wait_until(lambda: gzip.decompress(get(client, "/", GZIP).body) == b"two", "the new sibling")
    wait_until(lambda: get(client, "/").body == b"two", "the new file")
    for hidden in ("/.env", "/.env.gz", "/old.html"):
        assert get(client, hidden, GZIP).status == 404


def test_reloads_under_load_lose_nothing(serve, tmp_path, configure):
    roots = [write_site(tmp_path / name) for name in "ab"]
    server = serve("gyre-httpd", "--workers", 2, *configure(f"host = a {roots[0]}"),
                   settings=SETTINGS)

    def switch():
        roots.reverse()
        configure(f"host = a {roots[0]}", f"header = a/* X-Root: {roots[0].name}",
                  f"precompressed = {int(roots[0].name == 'a')}")
        assert reload(server) == RELOADED

    assert_downloads_outlast(server, switch, 3)


def test_a_server_that_started_without_a_root_refuses_to_reload_one(serve, tmp_path, configure):
    server = serve("gyre-httpd", *configure(), settings=SETTINGS)
    configure(f"root = {tmp_path}")
    assert "needs a restart" in reload(server)[0]
    assert get(Client(server), "/httpd.conf").status == 404


def test_readyz_fails_while_a_root_is_gone(serve, tmp_path, make_root, configure):
    def wait_for(status):
        wait_until(lambda: metrics.fetch("/readyz")[0] == status, f"/readyz to give {status}")

    main, other = make_root("main"), make_root("other")
    server = serve("gyre-httpd", *configure(f"root = {main}", f"host = b {other}"),
                   settings=SETTINGS | metrics.LISTEN)
    wait_for(200)
    main.rename(tmp_path / "away")
    wait_for(503)
    assert f"(No such file or directory): {main}" in metrics.fetch("/readyz")[1]
    assert metrics.fetch("/healthz")[0] == 200
    assert get(Client(server), "/", host="b").body == b"other"
    (tmp_path / "away").rename(main)
    wait_for(200)

    other.rename(tmp_path / "away")
    wait_for(503)
    configure(f"root = {main}")
    assert reload(server) == RELOADED
    wait_for(200)
