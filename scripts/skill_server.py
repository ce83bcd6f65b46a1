"""A loopback server that publishes skills, and misbehaves on request. For tests and benchmarks."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SkillServer

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path).removeprefix("/")
        self.server.requests.append((path, self.path, dict(self.headers)))
        time.sleep(self.server.delay)
        self.server.faults.get(path, Handler.serve)(self)

    def serve(self) -> None:
        body = self.server.files.get(unquote(urlsplit(self.path).path).removeprefix("/"))
        if body is None:
            return self.reply(404)
        etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        headers = {"ETag": etag, **self.server.headers}
        unchanged = self.headers.get("If-None-Match") == etag
        return self.reply(304, b"", headers) if unchanged else self.reply(200, body, headers)

    def reply(self, status: int, body: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.server.statuses.append(status)
        self.send_response_only(status)
        defaults = {"Date": self.date_time_string(), "Content-Length": str(len(body))}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


class SkillServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, delay: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.delay = delay
        self.files: dict[str, bytes] = {}
        self.headers: dict[str, str] = {}
        self.faults: dict[str, Callable[[Handler], object]] = {}
        self.requests: list[tuple[str, str, dict[str, str]]] = []
        self.statuses: list[int] = []
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def publish(self, skills: dict[str, dict[str, bytes]]) -> None:
        """Replace everything with these skills, under an index in 0x0's format."""
        entries = [{"name": n, "description": n, "files": list(f)} for n, f in skills.items()]
        files = {f"{n}/{path}": data for n, own in skills.items() for path, data in own.items()}
        self.files = files | {"index.json": json.dumps({"skills": entries}).encode()}

    def stop(self) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()
