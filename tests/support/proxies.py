"""Proxies on loopback that break what passes through them. Each asks `decide(operation)` for a fault, or None."""

import http.client
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from psycopg.conninfo import conninfo_to_dict, make_conninfo

BEFORE, AFTER = "cut before the server gets it", "cut after the server got it"
HALF_BODY, SERVER_ERROR, SLOW_DOWN = "half a body", "500 InternalError", "503 SlowDown"
_QUERY, _COPY_DONE = b"Q", b"c"


@contextmanager
def _serving(server, **attributes):
    vars(server).update(attributes, daemon_threads=True)
    threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def postgres_proxy(urls, decide, logins=None):
    """Yields the same URLs, through the proxy. An operation is a role's first login, a query or the end of a COPY.

    How often a role logs in again depends on timing, which must not renumber the operations. `logins` gets them all.
    """
    target = conninfo_to_dict(next(iter(urls.values())))
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _PostgresConnection)
    server.logins = [] if logins is None else logins
    with _serving(server, target=f"{target['host']}/.s.PGSQL.{target['port']}", decide=decide) as port:
        plain = {"host": "127.0.0.1", "port": port, "sslmode": "disable", "gssencmode": "disable"}
        yield {name: make_conninfo(url, **plain) for name, url in urls.items()}


class _PostgresConnection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    drops_answer = False

    def handle(self):
        with socket.socket(socket.AF_UNIX) as upstream, suppress(OSError):
            upstream.connect(self.server.target)
            threading.Thread(target=self._pass_answers, args=[upstream], daemon=True).start()
            with suppress(OSError):  # a killed client resets its connection
                for operation, message in self._messages():
                    fault = operation and self.server.decide(operation)
                    if fault == BEFORE:
                        break
                    self.drops_answer |= fault == AFTER
                    upstream.sendall(message)
            upstream.shutdown(socket.SHUT_RDWR)

    def _messages(self):
        tag = b""  # the first message has none
        while len(length := self.rfile.read(4)) == 4:
            body = self.rfile.read(int.from_bytes(length) - 4)
            operation = {_QUERY: body.rstrip(b"\0"), _COPY_DONE: b"end of COPY"}.get(tag, b"")
            if not tag:
                operation = b"" if body in self.server.logins else b"login"
                self.server.logins.append(body)
            yield operation[:80].decode(errors="replace"), tag + length + body
            tag = self.rfile.read(1)

    def _pass_answers(self, upstream):
        with suppress(OSError):
            while (data := upstream.recv(2**16)) and not self.drops_answer:
                self.connection.sendall(data)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def s3_proxy(endpoint, decide):
    """Yields the endpoint to use instead. An operation is a request."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _S3Request)
    with _serving(server, target=endpoint.removeprefix("http://"), decide=decide) as port:
        yield f"http://127.0.0.1:{port}"


class _S3Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.decide(f"{self.command} {self.path}")
        if fault and fault[0].isdigit():  # a status and a code
            status, code = fault.split()
            return self._answer(int(status), [], f"<Error><Code>{code}</Code></Error>".encode())
        with closing(http.client.HTTPConnection(self.server.target)) as upstream:
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            answer = upstream.getresponse()
            content = answer.read()
        if fault == AFTER or (fault == HALF_BODY and not content):
            self.close_connection = True
            return None
        return self._answer(answer.status, answer.getheaders(), content, cut=fault == HALF_BODY)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def _answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "connection", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)
        self.close_connection = cut
