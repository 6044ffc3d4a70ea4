"""A webhook on loopback that keeps what Apprise sends it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.server.dead:
            self.server.hung_up += 1
            return
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(200)
        self.end_headers()


@contextmanager
def webhook():
    """Yields a server with a `url` and the `messages` so far. While it is `dead`, it hangs up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Post) as server:
        server.url, server.messages = f"json://127.0.0.1:{server.server_address[1]}/hook", []
        server.dead, server.hung_up = False, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
