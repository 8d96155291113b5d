"""gyre-httpd --root's responses. Starting a server is slow, so each test covers a whole topic."""

import email
import gzip
import os
import re
import select
import signal
import socket
import struct
from urllib.parse import quote

import pytest

from support import metrics
from support.commands import curl, run
from support.http_client import Client
from support.site import (
    FILES, MIB, SETTINGS, get, make_short_fifo, request, stall_the_log, write_site)
from support.wait import PATIENCE_S, wait_until

GZIP = "Accept-Encoding: gzip"
# One file for each send path: in one callback, from the cache in pieces, and streamed from disk.
SEND_PATH_FILES = ("/index.html", "/app.js", "/film.mp4")


@pytest.fixture
def root(tmp_path):
    return write_site(tmp_path / "site")


@pytest.fixture
def client(serve, root):
    return Client(serve("gyre-httpd", "--root", root, settings=SETTINGS))


def test_paths_are_read_as_nginx_reads_them(client, root):
    for target, name, kind in [
            ("/", "/index.html", "text/html"), ("/docs/?x", "/docs/index.html", "text/html"),
            ("//bare/../docs/.", "/docs/index.html", "text/html"),
            ("/bare/a%20b%25%3f%C3%A9.CSS", "/bare/a b%?é.CSS", "text/css"),
            ("/empty.txt", "/empty.txt", "text/plain"), ("/film.mp4", "/film.mp4", "video/mp4")]:
        head, whole = get(client, target, method="HEAD"), get(client, target)
        assert (whole.status, whole.headers["Content-Type"], whole.body) == (200, kind, FILES[name])
        assert {**head.headers, "Date": ""} == {**whole.headers, "Date": ""}

    # This is the longest media type, and it must fit in the prepared headers.
    (root / "talk.pptx").write_text("slides")
    assert get(client, "/talk.pptx").headers["Content-Type"].endswith("presentationml.presentation")

    (root / "\\a\r\nb").mkdir()
    for target, location in [("/docs", "/docs/"), ("//docs?a=%20", "/docs/?a=%20"),
                             ("/%5ca%0d%0ab", "/%5Ca%0D%0Ab/")]:
        response = get(client, target)
        assert (response.status, response.headers["Location"]) == (301, location)

    for target, status in [("/none", 404), ("/none/", 404), ("/app.js/", 404), ("/bare/", 403),
                           ("/%zz", 400), ("/a%00", 400), ("/" + "a" * 300, 404),
                           ("/a" * 600, 414), ("/docs?" + "q" * 7500, 414)]:
        assert get(client, target).status == status, target
    refused = get(client, "/", method="POST")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")

    client.send(b"GET /film.mp4 HTTP/1.0\r\n\r\n")
    assert client.read().body == FILES["/film.mp4"]
    assert client.read_to_end() == b""


@pytest.mark.quick
def test_no_path_or_link_leads_out_of_the_root(client, root):
    outside = root.with_name("site-private")
    outside.mkdir()
    (outside / "index.html").write_text("private")
    links = {"up": "..", "near": "../site-private", "far": outside / "index.html", "loop": "loop",
             "bare/index.html": outside / "index.html",
             "in": "docs", "docs/absolute": root / "app.js", "docs/top": "..",
             "round": "../site/app.js"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")

    for target in ("/../site-private/", "/%2e%2e/site-private/", "/docs/..%2f..%2fsite-private/"):
        assert get(client, target).status == 400, target
    for target in ("/up", "/up/", "/up/site-private/", "/near", "/near/", "/near/index.html",
                   "/near/none", "/far", "/loop", "/pipe", "/up/site/", "/up/site/app.js",
                   "/docs/top" * 41 + "/app.js"):
        assert get(client, target).status == 404, target
    assert get(client, "/bare/").status == 403

    assert get(client, "/in").status == get(client, "/docs/top").status == 301
    assert get(client, "/in/").body == FILES["/docs/index.html"]
    assert get(client, "/in/absolute").body == get(client, "/docs/top/app.js").body
    assert get(client, "/in/absolute").body == get(client, "/round").body == FILES["/app.js"]


DOT_FILES = ("/.env", "/.git/config", "/.git/index.html", "/docs/.secret", "/..data", "/...",
             "/.well-known/.secret", "/.well-known/.well-known/a", "/.well-known-not/a",
             "/docs/.well-known/a", "/.WELL-KNOWN/a")


def write_names(root, *names):
    for name in names:
        path = root / name[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)


def test_dot_files_are_hidden_however_the_path_is_spelled(client, root):
    token = "/.well-known/acme-challenge/token"
    write_names(root, token, "/v1./a.b", *DOT_FILES)
    for target in (*DOT_FILES, "/.git", "/.git/", "/%2eenv", "/%2Egit%2fconfig", "//.env",
                   "/./.env", "/docs/../.env", "/docs%2f%2esecret", "/.env?a", "http://a/.env",
                   "/.well-known/../.env", "/.well-known/%2e%2e/.git/config",
                   "/.well-known//.secret", "/.well-known%2f..%2f.env"):
        assert get(client, target).status == 404, target
        assert get(client, target, method="HEAD").status == 404, target

    for target in (token, "/" + token, "/docs/.." + token, token.replace(".", "%2e")):
        assert get(client, target).body == token.encode(), target
    assert get(client, "/v1./a.b").body == b"/v1./a.b"
    assert get(client, "/.git/../?/.env").body == FILES["/index.html"]
    (root / "published").symlink_to(".env")
    assert get(client, "/published").body == b"/.env"


def test_a_key_serves_dot_files(serve, root):
    write_names(root, *DOT_FILES)
    server = serve("gyre-httpd", "--root", root, settings=SETTINGS | {"httpd.dot_files": "yes"})
    assert curl(*map(server.url, DOT_FILES)) == "".join(DOT_FILES)


def test_what_the_server_may_not_read_gets_403(serve, root):
    (root / "link").symlink_to("app.js")
    client = Client(serve("gyre-httpd", "--root", root, settings=SETTINGS, wrapper=[
        "setpriv", "--bounding-set=-dac_override,-dac_read_search"]))
    assert get(client, "/").status == 200
    for name in ("index.html", "app.js", "film.mp4"):
        (root / name).chmod(0)
    (root / "docs").chmod(0o600)
    for target in ("/app.js", "/film.mp4", "/link", "/docs/", "/docs/index.html", "/docs/none"):
        assert get(client, target).status == 403, target
    wait_until(lambda: get(client, "/").status == 403, "the cached copy to be dropped")

    (root / "docs").chmod(0o700)
    assert get(client, "/docs/").status == 200


@pytest.mark.quick
def test_conditions_ranges_and_gzip_work_on_every_send_path(client):
    for name in SEND_PATH_FILES:
        content, size = FILES[name], len(FILES[name])
        headers = get(client, name).headers
        assert get(client, name, f"If-None-Match: {headers['ETag']}").status == 304
        assert get(client, name, f"If-Modified-Since: {headers['Last-Modified']}").status == 304
        assert get(client, name, 'If-Match: "other"').status == 412
        assert get(client, name, "If-Match: *", 'If-Match: "other"').status == 400

        tail = get(client, name, "Range: bytes=7-", f"If-Range: {headers['ETag']}", GZIP)
        assert (tail.status, tail.body) == (206, content[7:])
        assert tail.headers["Content-Range"] == f"bytes 7-{size - 1}/{size}"
        past = get(client, name, f"Range: bytes={size}-")
        assert (past.status, past.headers["Content-Range"]) == (416, f"bytes */{size}")

        several = get(client, name, f"Range: bytes=-3,1-{size // 2}")
        message = email.message_from_bytes(
            f"Content-Type: {several.headers['Content-Type']}\r\n\r\n".encode() + several.body)
        assert [(part["Content-Range"], part.get_payload(decode=True))
                for part in message.get_payload()] == [
            (f"bytes {size - 3}-{size - 1}/{size}", content[-3:]),
            (f"bytes 1-{size // 2}/{size}", content[1:size // 2 + 1])]

    for name in ("/bare/a b%?é.CSS", "/index.html", "/app.js") * 2:
        gzipped, plain = get(client, quote(name), GZIP), get(client, quote(name))
        assert gzip.decompress(gzipped.body) == plain.body == FILES[name]
        assert gzipped.headers["Content-Encoding"] == "gzip"
        assert gzipped.headers["Vary"] == plain.headers["Vary"] == "Accept-Encoding"
        assert gzipped.headers["ETag"] != plain.headers["ETag"]
        assert get(client, quote(name), GZIP,
                   f"If-None-Match: {gzipped.headers['ETag']}").status == 304
    for name in ("/docs/index.html", "/photo.jpg"):
        assert get(client, name, GZIP).body == FILES[name]


def test_pipelined_requests_get_the_same_answers_however_they_are_split(serve, root):
    server = serve("gyre-httpd", "--root", root, "--demo", settings=SETTINGS)
    stream = b"".join([
        request("/film.mp4", "Content-Length: 3"), b"abc", request("/work?us=1"), request("/none"),
        request("/app.js", "Range: bytes=5-"), request("/"), request("/film.mp4")])
    for step in (len(stream), 1, 37):
        client = Client(server)
        for start in range(0, len(stream), step):
            client.send(stream[start:start + step])
        client.sock.shutdown(socket.SHUT_WR)
        assert [client.read().body for _ in range(6)] == [
            FILES["/film.mp4"], b"1", b"Not Found", FILES["/app.js"][5:], FILES["/index.html"],
            FILES["/film.mp4"]]
        assert client.read_to_end() == b""


def test_the_access_log_has_a_safe_line_for_each_request_and_can_be_rotated(serve, root, tmp_path):
    log = tmp_path / "access.log"
    server = serve("gyre-httpd", "--root", root, "--access-log", log, settings=SETTINGS)
    client = Client(server)
    curl("--user-agent", 'a"\\é', "--referer", "r" * 600, server.url("/docs/"))
    wait_until(log.read_text, "the first line")
    old = log.rename(tmp_path / "old.log")
    get(client, "/docs/", method="HEAD")
    get(client, "/film.mp4")
    get(client, "/none")
    client.ask(b"\x1b[2J\r\n")
    server.close_connections()
    server.stop()

    start = r"^198\.18\.0\.1 - - \[\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d \+0000\] "
    assert re.sub(start, "", old.read_text()) == (
        f'"GET /docs/ HTTP/1.1" 200 13 "{"r" * 508}\\..." "a\\x22\\x5C\\xC3\\xA9"\n')
    assert [re.sub(start, "", line) for line in log.read_text().splitlines()] == [
        '"HEAD /docs/ HTTP/1.1" 200 0 "-" "-"',
        f'"GET /film.mp4 HTTP/1.1" 200 {len(FILES["/film.mp4"])} "-" "-"',
        '"GET /none HTTP/1.1" 404 9 "-" "-"', '"-" 400 11 "-" "-"']


def test_responses_are_counted_by_status_and_timed(serve, root):
    duration = "gyre_httpd_response_duration_seconds"
    server = serve("gyre-httpd", "--root", root, "--demo", settings=SETTINGS | metrics.LISTEN)
    client = Client(server)
    get(client, "/plaintext")
    for name in SEND_PATH_FILES * 2:
        get(client, name)
        get(client, name, "Range: bytes=1-2")
        get(client, name, "If-None-Match: *")
    for target in ("/docs", "/none", "/.env", "/bare/", "/%zz"):
        get(client, target)
    get(client, "/", method="POST")
    assert client.ask(b"GET / HTTP/2.0\r\n\r\n").status == 505

    page = metrics.scrape()
    run("promtool", "check", "metrics", input=page.text)
    assert page.by("gyre_httpd_responses_total", "code") == {
        "200": 6, "206": 6, "304": 6, "301": 1, "400": 1, "403": 1, "404": 2, "405": 1, "505": 1}
    assert page.total(f"{duration}_count") == 24
    assert 0 < page.total(f"{duration}_sum") < 24 * PATIENCE_S
    assert page.total(f"{duration}_bucket", le=0.0001) >= 3  # those that needed no file


def test_a_request_that_ends_while_it_waits_for_the_disk_is_recorded_once(serve, root, tmp_path):
    def counts():
        return metrics.scrape().by("gyre_httpd_responses_total", "code")

    fifo = tmp_path / "log"
    reader = make_short_fifo(fifo)
    server = serve("gyre-httpd", "--root", root, "--access-log", fifo, settings={
        **SETTINGS, **metrics.LISTEN, "pool.blocking.threads": 1,
        "httpd.half_close_timeout": "50ms"})
    leaver, waiter = Client(server), Client(server)
    stall_the_log(leaver, reader)

    leaver.send(request("/app.js"))
    wait_until(lambda: metrics.scrape().total("gyre_httpd_cache_lookups_total"), "the request")
    leaver.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(leaver.sock.detach())
    wait_until(lambda: "499" in counts(), "the reset")
    waiter.send(request("/photo.jpg"))
    waiter.sock.shutdown(socket.SHUT_WR)
    assert waiter.read().status == 503
    wait_until(lambda: "503" in counts(), "the refusal")
    assert counts() == {"404": 10, "499": 1, "503": 1}

    server.close_connections()
    server.signal(signal.SIGTERM)
    os.set_blocking(reader, True)
    with open(reader) as log:
        assert [line.partition("] ")[2] for line in log][10:] == [
            '"GET /app.js HTTP/1.1" 499 0 "-" "-"\n', '"GET /photo.jpg HTTP/1.1" 503 19 "-" "-"\n']
    server.finish()


def test_a_log_that_stalls_or_loses_its_reader_costs_lines_but_no_request(serve, root, tmp_path):
    def dropped():
        return metrics.scrape().total("gyre_httpd_access_log_dropped_total")

    def read_some():
        assert select.select([reader], [], [], PATIENCE_S)[0]
        piece = os.read(reader, MIB)
        assert piece, "the log has ended"
        return piece

    fifo, count = tmp_path / "log", 3000
    os.mkfifo(fifo)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    server = serve("gyre-httpd", "--root", root, "--access-log", fifo,
                   settings=SETTINGS | metrics.LISTEN)
    client = Client(server)
    for _ in range(count // 30):
        client.send(request("/docs/?" + "q" * 1000) * 30)
        assert {client.read().status for _ in range(30)} == {200}
    server.expect("the access log is behind")

    text, lost = b"", dropped()
    while text.count(b"\n") < count - lost:
        text += read_some()
    assert lost > 0 and text.count(b'.1" 200 13 "-" "-"\n') == count - lost
    get(client, "/last")
    assert b"GET /last " in read_some()

    os.close(reader)
    get(client, "/")
    server.expect("can't write the access log .*: nothing reads it")
    wait_until(lambda: dropped() == lost + 1, "the line to be counted")


@pytest.mark.release_only
def test_bad_settings_are_named(build, launch, root):
    check = [build.find("gyre-httpd"), "--check", "--device", "net_null0",
             "--address", "198.18.0.2/24"]
    for args, cause in [(["--root", root / "none"], "No such file"),
                        (["--root", root / "app.js"], "Not a directory"),
                        (["--set", "httpd.index=../a"], "httpd.index")]:
        assert cause in run(*check, *args, status=2).stderr

    server = launch("gyre-httpd", "--access-log", root / "none/log", settings=SETTINGS)
    server.finish(status=1)
    assert "can't write the access log" in server.log
