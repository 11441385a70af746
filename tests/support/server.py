"""A real `citewell serve` process, and clients that drive it as users do."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

PASSWORD = "a long test password"
COMMAND = [sys.executable, "-m", "citewell"]
MODEL = "qwen-local/scripted"


def settings_for(model_url=None, **sections):
    """No limits and no embedder; with a URL, the model there answers."""
    settings = {
        "limits": {"ipRequestsPerMinute": None, "messagesPerMinute": None, "messagesPerDay": None},
        "retrieval": {"embedder": "none"},
    }
    if model_url:
        efforts = [{"id": "off", "wire": "none"}, {"id": "high", "wire": "high"}]
        model = {"id": "scripted", "multimodal": True, "reasoning": {"efforts": efforts}}
        qwen = {"baseURL": model_url, "models": [model], "retryPolicy": {"initialDelayMs": 1}}
        settings |= {"chat": {"model": MODEL}, "llm-qwen-local": qwen}
    return settings | sections


def eventually(check, seconds=20):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"It did not come true within {seconds} s"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def joined(frames, channel="text"):
    return "".join(frame["text"] for frame in frames if frame["type"] == "delta" and frame["channel"] == channel)


class Server:
    """`settings` is a dict of sections, or the file's text. In `environment`, None takes a variable away."""

    def __init__(self, folder, settings, *, environment=None, arguments=(), start=True):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.settings = folder, folder / "data", folder / "settings.yaml"
        self.log = folder / "server.log"
        text = (
            settings if isinstance(settings, str) else "".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items())
        )
        self.settings.write_text(text, encoding="utf-8")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CITEWELL_")}
        wanted = inherited | {"CITEWELL_ADMIN_PASSWORD": PASSWORD} | (environment or {})
        self.environment = {name: value for name, value in wanted.items() if value is not None}
        self.arguments = list(arguments)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, verify=False, timeout=60)
        self.process, self.tabs, self._admin = None, [], None
        if start:
            self.start()

    def start(self):
        with self.log.open("a") as log:
            command = self._command("serve", "--port", str(self.port), *self.arguments)
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        eventually(self._is_ready, 90)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        for tab in self.tabs:
            tab.close()
        self.http.close()
        if self.process:
            self.kill()

    def run(self, *words, **options):
        """A command on this data folder, whether or not the server runs."""
        options = {"env": self.environment, "cwd": self.folder, "input": ""} | options
        return subprocess.run(self._command(*words), capture_output=True, encoding="utf-8", timeout=200, **options)

    def cli(self, *words, **options):
        """The output of a command that has to succeed."""
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    @property
    def setup_link(self):
        return eventually(lambda: re.search(r"http\S+#setup=\w+", self.output))[0]

    @property
    def admin(self):
        self._admin = self._admin or self.sign_in("admin")
        return self._admin

    def sign_in(self, username, password=PASSWORD):
        reply = self.http.post("/api/v1/auth/login", json={"username": username, "password": password})
        return Account(self, username, reply.raise_for_status().json()["token"])

    def new_user(self, *org_tags, role="user"):
        username = f"user-{uuid.uuid4().hex[:8]}"
        self.admin.call(
            "POST", "/users", {"username": username, "password": PASSWORD, "role": role, "orgTags": org_tags}
        )
        return self.sign_in(username)

    @contextmanager
    def changed(self, namespace, **changes):
        """Settings that hold for one block."""
        before = self.admin.section(namespace)["value"]
        self.admin.rpc("settings.replace", namespace=namespace, value=before | changes)
        try:
            yield
        finally:
            self.admin.rpc("settings.replace", namespace=namespace, value=before)

    def _command(self, *words):
        return [*COMMAND, *map(str, words), "--data-dir", str(self.data), "--settings", str(self.settings)]

    def _is_ready(self):
        assert self.process.poll() is None, self.output
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False


class Account:
    def __init__(self, server, username, token):
        self.server, self.username, self.token = server, username, token

    @property
    def id(self):
        return self.call("GET", "/me")["id"]

    @property
    def balance(self):
        return self.call("GET", "/me")["tokenBalance"]

    def request(self, method, path, body=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return self.server.http.request(method, f"/api/v1{path}", json=body, headers=headers, **options)

    def call(self, method, path, body=None, **options):
        """The body of a reply that has to succeed."""
        reply = self.request(method, path, body, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def upload(self, name, content, wait=True, **fields):
        """The document, once it is ready or has failed."""
        content = content.encode() if isinstance(content, str) else content
        document = self.call("POST", "/documents", files={"file": (name, content)}, data=fields)
        return self.settled(document["id"]) if wait else document

    def settled(self, document_id, statuses=("ready", "failed")):
        def ended():
            document = self.call("GET", f"/documents/{document_id}")
            return document["status"] in statuses and document

        return eventually(ended, 200)

    def search(self, query, top_k=20):
        return self.call("POST", "/search", {"query": query, "topK": top_k})

    def found(self, query):
        return [hit["fileName"] for hit in self.search(query)["hits"]]

    def history(self, **params):
        return self.call("GET", "/history", params=params)["items"]

    def rpc_reply(self, method, **params):
        return self.call("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def rpc(self, method, **params):
        """The result of a call that has to succeed."""
        reply = self.rpc_reply(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    def section(self, namespace):
        return next(each for each in self.rpc("settings.describe")["sections"] if each["namespace"] == namespace)

    def tab(self, **options):
        self.server.tabs.append(tab := Tab(f"ws://127.0.0.1:{self.server.port}/ws/chat?token={self.token}", **options))
        return tab

    def ask(self, text, **fields):
        """On a socket of its own: `done`, or the refusal."""
        tab = self.tab()
        try:
            return tab.ask(text, **fields)
        finally:
            tab.close()


class Tab:
    """One chat socket. `frames` keeps all that it has read."""

    def __init__(self, url, **options):
        self.socket = connect(url, **{"max_size": None, "max_queue": None, "proxy": None, "close_timeout": 1} | options)
        self.socket.__enter__()
        self.frames = []
        self.ready = self.until("ready")

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def until(self, *kinds, seconds=30):
        """Reads up to the next frame of one of these types, and returns it."""
        while True:
            self.frames.append(frame := json.loads(self.socket.recv(seconds)))
            if frame["type"] in kinds:
                return frame

    def start(self, text, **fields):
        """`started`, or the refusal."""
        self.send("chat", text=text, **fields)
        return self.until("started", "error")

    def ask(self, text, **fields):
        """`done`, or the refusal."""
        self.send("chat", text=text, **fields)
        return self.until("done", "error")

    def stop(self, started):
        self.send("stop", generationId=started["generationId"], stopToken=started["stopToken"])
        return self.until("done", "error")

    def of(self, event):
        """The frames of this event's generation."""
        return [frame for frame in self.frames if frame.get("generationId") == event["generationId"]]

    def close(self):
        self.socket.close()
