"""Unusual requests, each sent to gyre-httpd and to nginx."""

import socket

import pytest

from support import nginx, websocket
from support.http_client import Client
from support.links import LINUX_IP
from support.wait import PATIENCE_S

NGINX_PORT = 8080
NGINX = f"server {{ listen {LINUX_IP}:{NGINX_PORT}; location / {{ return 200; }} }}"

GET = b"GET /plaintext HTTP/1.1\r\nHost: a\r\n"
POST = b"POST /echo HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
HOST = b"\r\nHost: a\r\n\r\n"
MANY_HEADERS = b"".join(b"X-%d: %d\r\n" % (i, i) for i in range(500))

BOTH_ACCEPT = {
    "bare line feeds": b"GET /plaintext HTTP/1.1\nHost: a\n\n",
    "echo's last line feed": GET + b"\n",
    "empty lines first": b"\r\n\n\r\n" + GET + b"\r\n",
    "HTTP/1.0 without Host": b"GET /plaintext HTTP/1.0\r\n\r\n",
    "HTTP/1.2": b"GET /plaintext HTTP/1.2" + HOST,
    "absolute form": b"GET HTTP://a:80/plaintext HTTP/1.1" + HOST,
    "extra spaces": b"GET   /plaintext  HTTP/1.1  " + HOST,
    "blanks around values": GET + b"A:b\r\nB: \t c \t\r\nC:\r\n\r\n",
    "a Host with an underscore and a dot": b"GET /plaintext HTTP/1.1\r\nhost:a_b.:80 \r\n\r\n",
    "an IPv6 Host": b"GET /plaintext HTTP/1.1\r\nHost: [fd00::2]:80\r\n\r\n",
    "many headers": GET + MANY_HEADERS + b"\r\n",
    "long cookies": GET + b"Cookie: a=%b\r\n" % (b"c" * 7500) * 4 + b"\r\n",
    "a long target": b"GET /plaintext?%b HTTP/1.1" % (b"q" * 8000) + HOST,
    "unescaped characters": 'GET /plaintext?é|{}[]^`"<>\\%zz HTTP/1.1'.encode() + HOST,
    "unusual headers": GET + "A_b.c: é\r\n".encode() + b"B: \xe9\r\n\r\n",
    "a Connection list": GET + b"Connection: TE,, Keep-Alive\r\nConnection: x\r\nTE: x\r\n\r\n",
    "an offer of h2c": GET + b"Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n",
    "a GET with a body": GET + b"Content-Length: 002\r\n\r\nab",
    "a POST without a length": POST + b"\r\n",
    "100-continue": POST + b"Expect: 100-Continue\r\nContent-Length: 2\r\n\r\nab",
    "an empty Expect": POST + b"Expect:\r\nContent-Length: 2\r\n\r\nab",
    "chunk extensions and trailers": CHUNKED + b'0A ;a="b";c\r\n0123456789\r\n0\r\nA: b\r\n\r\n',
}

BOTH_REFUSE = {
    "HTTP/1.1 without Host": b"GET /plaintext HTTP/1.1\r\n\r\n",
    "two Hosts": GET + b"Host: b\r\n\r\n",
    "a space in the target": b"GET /plain text HTTP/1.1" + HOST,
    "a tab in the request line": b"GET\t/plaintext HTTP/1.1" + HOST,
    "a space before a colon": GET + b"A : b\r\n\r\n",
    "a folded header": GET + b"A: b\r\n c\r\n\r\n",
    "two lengths": POST + b"Content-Length: 1\r\nContent-Length: 1\r\n\r\na",
    "a length and chunks": POST + b"Content-Length: 5\r\n" + CHUNKED[len(POST):] + b"0\r\n\r\n",
}

# A proxy in front may read these differently. Some versions of nginx accept them.
GYRE_REFUSES = {
    "a bare line feed inside a header": GET + b"A: b\nContent-Length: 1\r\n\r\na",
    "a bare line feed in a chunk's line": CHUNKED + b"1;a\nb\r\n0\r\n\r\n",
    "a fragment in the path": b"GET /plaintext#/../a HTTP/1.1" + HOST,
    "a fragment after the query": b"GET /plaintext?a#b HTTP/1.1" + HOST,
}


def final_status(sock, request):
    with sock, sock.makefile("rb") as stream:
        sock.sendall(request)
        statuses = (int(line.split()[1]) for line in stream if line.startswith(b"HTTP/1.1 "))
        return next(status for status in statuses if status != 100)


@pytest.mark.quick
def test_what_nginx_accepts_is_accepted_unless_it_could_smuggle_a_request(httpd, tmp_path):
    def ask(port, host, cases):
        return {name: final_status(socket.create_connection((host, port), PATIENCE_S), request)
                for name, request in cases.items()}

    cases = BOTH_ACCEPT | BOTH_REFUSE
    expected = dict.fromkeys(BOTH_ACCEPT, 200) | dict.fromkeys(BOTH_REFUSE, 400)
    with nginx.running(tmp_path, NGINX, NGINX_PORT):
        assert ask(NGINX_PORT, LINUX_IP, cases) == expected
    expected |= dict.fromkeys(GYRE_REFUSES, 400)
    assert ask(httpd.port, httpd.address, cases | GYRE_REFUSES) == expected


def test_nothing_is_served_behind_a_request_with_bare_line_feeds(httpd):
    request = POST + MANY_HEADERS + b"Content-Length: 2\r\n\r\nab"
    client = Client(httpd)
    response = client.ask(request.replace(b"\r\n", b"\n") + GET + b"\r\n")
    assert (response.body, response.headers["Connection"]) == (b"ab", "close")
    assert client.read_to_end() == b""


def test_a_websocket_handshake_may_be_written_as_scripts_and_browsers_write_it(httpd):
    usual = websocket.handshake("/ws")
    crowded = usual.replace(b"Upgrade: w", MANY_HEADERS + b"Upgrade: w")
    for handshake in (usual.replace(b"\r\n", b"\n"),
                      usual.replace(b"\r\n\r\n", b"\r\n\n"),
                      usual.replace(b": Upgrade", b": keep-alive, upgrade"),
                      usual.replace(b"Upgrade: websocket", b"upgrade:WebSocket "),
                      usual.replace(b"/ws", b" http://a/ws?a=|  "),
                      crowded.replace(b"\r\n", b"\n"),
                      websocket.handshake("/ws", "Content-Length: 0", "Origin: http://A",
                                          "Sec-WebSocket-Extensions: permessage-deflate")):
        client = Client(httpd)
        client.send(handshake + websocket.from_client(websocket.TEXT, b"hi"))
        assert client.read_head().status == 101, handshake
        assert client.read_bytes(4) == websocket.from_server(websocket.TEXT, b"hi")
        client.sock.shutdown(socket.SHUT_RDWR)
