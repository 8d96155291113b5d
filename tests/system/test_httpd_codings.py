"""gyre-httpd with .gz and .br files beside the originals, and its gzip of large files."""

import gzip
import os
import random

import pytest

from support import metrics
from support.browser import Browser
from support.cache import assert_same
from support.commands import curl, run
from support.http_client import Client
from support.reload import reload
from support.site import (
    FILES, MIB, SETTINGS, get, prose, start_download, write_old_file, write_site)
from support.streams import in_parallel
from support.wait import wait_until

GZIP = "Accept-Encoding: gzip"
BOTH = "Accept-Encoding: gzip, br"


@pytest.fixture
def root(tmp_path):
    return write_site(tmp_path / "site")


def compress_beside(path):
    run("gzip", "--keep", "-1", path)
    run("brotli", "-1", path)


def coding_of(client, name, *fields):
    return get(client, name, *fields, method="HEAD").headers.get("Content-Encoding")


def compressions():
    return metrics.scrape().total("gyre_httpd_compressions_total")


def test_a_sibling_is_sent_to_those_who_prefer_it_on_every_send_path(serve, root, tmp_path):
    write_old_file(root / "large.js", prose(3 * MIB // 2))
    names = ("index.html", "app.js", "large.js", "film.mp4")
    for name in names:
        compress_beside(root / name)
    server = serve("gyre-httpd", "--root", root, "--set", "httpd.header=/*.js X-Script: 1",
                   settings=SETTINGS | metrics.LISTEN)
    client = Client(server)
    for name in names:
        target, tags, types = f"/{name}".removesuffix("index.html"), set(), set()
        for accepted, coding, suffix in [("gzip, br", "br", ".br"), ("br;q=0, *", "gzip", ".gz"),
                                         ("deflate", None, "")] * 2:
            field = f"Accept-Encoding: {accepted}"
            response = get(client, target, field)
            assert_same(response.body, (root / (name + suffix)).read_bytes())
            assert response.headers.get("Content-Encoding") == coding
            assert ("X-Script" in response.headers) == name.endswith(".js")
            same = get(client, target, field, f"If-None-Match: {response.headers['ETag']}")
            assert same.status == 304
            assert response.headers["Vary"] == same.headers["Vary"] == "Accept-Encoding"
            tags.add(response.headers["ETag"])
            types.add(response.headers["Content-Type"])
        assert (len(tags), len(types)) == (3, 1)

        plain, tag = (root / name).read_bytes(), get(client, target, BOTH).headers["ETag"]
        part = get(client, target, BOTH, "Range: bytes=5-9")
        assert (part.status, part.body) == (206, plain[5:10])
        assert_same(get(client, target, BOTH, "Range: bytes=5-", f"If-Range: {tag}").body, plain)
        direct = get(client, f"/{name}.gz", BOTH).headers
        assert direct["Content-Type"] == "application/gzip" and "Content-Encoding" not in direct
        curl("--compressed", "--output", tmp_path / "got", server.url(target))
        assert_same((tmp_path / "got").read_bytes(), plain)
    assert compressions() == 0


def test_a_sibling_that_may_not_match_its_file_is_passed_over(serve, root, tmp_path):
    for name in ("app.js", "index.html"):
        compress_beside(root / name)
    write_old_file(tmp_path / "secret", b"secret")
    (root / "photo.jpg.gz").symlink_to(tmp_path / "secret")
    (root / "photo.jpg.br").mkdir()
    write_old_file(root / "film.mp4.gz", b"")
    write_old_file(root / "none.js.gz", gzip.compress(b"none"))
    client = Client(serve("gyre-httpd", "--root", root, settings=SETTINGS))
    assert coding_of(client, "/photo.jpg", BOTH) is coding_of(client, "/film.mp4", BOTH) is None
    assert get(client, "/none.js", BOTH).status == 404

    assert coding_of(client, "/app.js", BOTH) == coding_of(client, "/", BOTH) == "br"
    (root / "app.js").write_bytes(b"new" * 100)
    (root / "index.html.gz").unlink()
    wait_until(lambda: coding_of(client, "/app.js", BOTH) == "gzip", "the change")
    assert gzip.decompress(get(client, "/app.js", BOTH).body) == b"new" * 100
    assert coding_of(client, "/", "Accept-Encoding: gzip, br;q=0.5") == "gzip"

    # A sibling that is newer than its file counts once its writer has had time to finish.
    (root / "photo.jpg.gz").unlink()
    (root / "photo.jpg.gz").write_bytes(gzip.compress(FILES["/photo.jpg"], 1))
    (root / "index.html.br").unlink()
    wait_until(lambda: coding_of(client, "/photo.jpg", BOTH) == "gzip", "the new sibling")
    wait_until(lambda: coding_of(client, "/", BOTH) == "gzip", "the removal")


@pytest.mark.parametrize("wanted, name", [("yes", "app.js.br"), ("no", "app.js")])
def test_siblings_need_no_cache_and_can_be_turned_off(serve, root, wanted, name):
    compress_beside(root / "app.js")
    server = serve("gyre-httpd", "--root", root,
                   settings=SETTINGS | {"httpd.cache_size": 0, "httpd.precompressed": wanted})
    assert_same(get(Client(server), "/app.js", BOTH).body, (root / name).read_bytes())


def test_a_crowd_has_text_of_16_mib_compressed_once(serve, root):
    content = prose(4 * MIB) + bytes(12 * MIB)
    write_old_file(root / "most.js", content)
    write_old_file(root / "more.js", content + b"x")
    server = serve("gyre-httpd", "--root", root, settings=SETTINGS | metrics.LISTEN)
    client = Client(server)

    # On a slow machine, some of the crowd wait too long and are offered the plain file.
    in_parallel(8, lambda _: coding_of(Client(server), "/most.js", GZIP))
    wait_until(lambda: coding_of(client, "/most.js", GZIP), "the compression")
    paused, head = start_download(server, "/most.js", GZIP)
    assert 2 * MIB < int(head.headers["Content-Length"]) < 3 * MIB
    assert get(client, "/most.js", GZIP, f"If-None-Match: {head.headers['ETag']}").status == 304
    assert get(client, "/most.js", GZIP, "Range: bytes=1-4").body == content[1:5]
    plain = get(client, "/most.js", method="HEAD").headers
    assert (plain["Content-Length"], plain["Vary"]) == (str(16 * MIB), "Accept-Encoding")
    assert coding_of(client, "/more.js", GZIP) is None
    assert compressions() == 1

    write_old_file(root / "next", b"next" * MIB)
    os.replace(root / "next", root / "most.js")
    wait_until(lambda: int(get(client, "/most.js", GZIP, method="HEAD").headers["Content-Length"])
               < MIB, "the new version")
    assert_same(gzip.decompress(get(client, "/most.js", GZIP).body), b"next" * MIB)
    assert_same(gzip.decompress(paused.read_body(head)), content)


def test_large_files_take_turns_and_one_that_does_not_fit_is_tried_once(serve, root):
    files = {f"/{n}.txt": prose(MIB // 2 + 2 * n) + bytes(MIB) for n in range(4)}
    noise = random.Random(4).randbytes(MIB + 1)
    for name, content in (files | {"/noise.txt": noise}).items():
        write_old_file(root / name[1:], content)
    server = serve("gyre-httpd", "--root", root,
                   settings=SETTINGS | metrics.LISTEN | {"httpd.cache_size": "4MiB"})

    def fetch(name):
        client = Client(server)
        wait_until(lambda: coding_of(client, name, GZIP), "the compression")
        response = get(client, name, GZIP)
        is_gzipped = "Content-Encoding" in response.headers
        assert_same(gzip.decompress(response.body) if is_gzipped else response.body, files[name])

    in_parallel(4, lambda n: fetch(f"/{n}.txt"))
    client = Client(server)
    assert_same(get(client, "/noise.txt", GZIP).body, noise)
    wait_until(lambda: compressions() == 5, "the attempt")
    assert_same(get(client, "/noise.txt", GZIP).body, noise)
    assert compressions() == 5


def test_a_large_file_is_compressed_at_no_level_above_6(serve, root):
    """Level 9 makes this text smaller, but takes ten times as long, which a stop can't wait for."""
    write_old_file(root / "bits.txt", f"{random.Random(5).getrandbits(MIB + 99):b}".encode())
    config, lengths = root / ".conf", set()
    config.touch()
    server = serve("gyre-httpd", "--root", root, "--config", config, settings=SETTINGS)
    client = Client(server)
    for level in (6, 9):
        config.write_text(f"[httpd]\ngzip_level = {level}\n")
        assert reload(server) == ["gyre: reloaded"]
        wait_until(lambda: coding_of(client, "/bits.txt", GZIP), "the compression")
        lengths.add(len(get(client, "/bits.txt", GZIP).body))
    assert len(lengths) == 1


@pytest.mark.release_only
def test_chromium_decodes_a_sibling_and_a_large_script(serve, root):
    write_old_file(root / "large.js", prose(1_600_000))
    compress_beside(root / "app.js")
    server = serve("gyre-httpd", "--root", root, settings=SETTINGS)
    wait_until(lambda: coding_of(Client(server), "/large.js", GZIP), "the compression")
    with Browser() as browser:
        browser.open(server.url("/"))
        for name in ("app.js", "large.js"):
            assert browser.evaluate(f"""fetch('/{name}').then(async reply =>
                [reply.headers.get('content-encoding'), (await reply.text()).slice(-40)])""") == [
                    "gzip", (root / name).read_text()[-40:]]
