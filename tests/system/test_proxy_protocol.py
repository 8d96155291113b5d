"""gyre-proxy tells upstreams the client's address with the PROXY protocol."""

import socket
from contextlib import closing

import pytest

from support import links, nginx, tls
from support.commands import curl, run
from support.process import Process
from support.proxy import Proxy, at
from support.streams import read_to_end
from support.wait import PATIENCE_S, wait_until

NGINX = """server {
    listen [::]:%d ipv6only=off proxy_protocol;
    return 200 "$proxy_protocol_addr $proxy_protocol_port
                $proxy_protocol_server_addr $proxy_protocol_server_port";
}""" % ord("n")

HAPROXY = """
global
    maxconn 32
    nbthread 1
frontend web
    mode http
    timeout client 1m
    bind :::%d v4v6 accept-proxy
    http-request return content-type text/plain lf-string "%%ci %%cp %%fi %%fp"
""" % ord("h")

V2_SIGNATURE = bytes.fromhex("0d0a0d0a000d0a515549540a")

each_version = pytest.mark.parametrize("version", ["v1", "v2"])


@pytest.fixture
def real_servers(tmp_path):
    (tmp_path / "haproxy.cfg").write_text(HAPROXY)
    haproxy = Process("haproxy", "-db", "-f", tmp_path / "haproxy.cfg")
    try:
        with nginx.running(tmp_path, NGINX, ord("n")):
            wait_until(lambda: run("ss", "-Hltn", f"sport = :{ord('h')}").stdout, "HAProxy")
            yield
    finally:
        haproxy.kill()


@pytest.fixture
def listener():
    with socket.create_server(("", ord("a"))) as sock:
        sock.settimeout(PATIENCE_S)
        yield sock


def accept_and_read(listener):
    sock, (_, port) = listener.accept()
    with closing(sock):
        sock.settimeout(PATIENCE_S)
        return read_to_end(sock), port


@each_version
def test_nginx_and_haproxy_learn_both_ends_of_the_clients_connection(
        serve, tmp_path, real_servers, version):
    keys = {"proxy_protocol": version}
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("n")], keys,
                  settings={"net.address": f"{links.IPV6.gyre}/64"})
    for letter in "nh":
        for upstream_ip in links.LINUX_IP, links.IPV6.linux:
            # The first upstream refuses, so the header has to go out on a second attempt.
            proxy.change([at("x") + " weight=9", at(letter, upstream_ip)], **keys)
            for proxy_ip in links.GYRE_IP, links.IPV6.gyre:
                with socket.create_connection((proxy_ip, 80), PATIENCE_S) as sock:
                    sock.sendall(b"GET / HTTP/1.0\r\n\r\n")
                    ends = [*sock.getsockname()[:2], proxy_ip, 80]
                    body = read_to_end(sock).decode().partition("\r\n\r\n")[2]
                    assert body.split() == [str(each) for each in ends]


def test_a_client_that_ends_without_a_byte_is_still_announced(serve, tmp_path, listener):
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")], {"proxy_protocol": "v1"})
    sock = proxy.server.connect()
    sock.shutdown(socket.SHUT_WR)
    line = f"PROXY TCP4 {links.LINUX_IP} {links.GYRE_IP} {sock.getsockname()[1]} 80\r\n"
    assert accept_and_read(listener)[0] == line.encode()
    assert read_to_end(sock) == b""


@each_version
def test_a_health_check_says_that_it_comes_from_the_proxy(serve, tmp_path, listener, version):
    proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("a")], {"proxy_protocol": version})
    proxy.change([at("a")], proxy_protocol=version, health_interval="100ms")
    header, port = accept_and_read(listener)
    proxy.change([at("a")], proxy_protocol=version)  # the listener closes before the proxy stops
    assert header == {
        "v1": f"PROXY TCP4 {links.GYRE_IP} {links.LINUX_IP} {port} {ord('a')}\r\n".encode(),
        "v2": V2_SIGNATURE + b"\x20\0\0\0"}[version]


@each_version
def test_the_header_comes_before_the_handshake_of_tls(serve, tmp_path, version):
    ca = tls.Authority(tmp_path)
    own = ca.server(links.LINUX_IP)
    server = NGINX.replace("proxy_protocol;", f"proxy_protocol ssl; ssl_certificate {own.cert};"
                           f"ssl_certificate_key {own.key};")
    with nginx.running(tmp_path, server, ord("n")):
        proxy = Proxy(serve, tmp_path / "proxy.conf", 1, [at("n")],
                      {"proxy_protocol": version, "upstream_tls": "yes", "upstream_ca": ca.cert})
        *seen, port = curl("-w", " %{local_port}", proxy.server.url()).split()
    assert seen == [links.LINUX_IP, port, links.GYRE_IP, "80"]
