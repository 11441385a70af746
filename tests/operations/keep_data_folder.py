"""Keeps a small data folder as this version writes it, which every later version must be able to open.

Run it for each release: python -m tests.operations.keep_data_folder
"""

import io
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

from PIL import Image

from citewell.sdk.testing import Answer, ScriptedServer
from tests.support.files import pdf
from tests.support.server import PASSWORD, Server, settings_for

STORED = Path(__file__).with_name("stored")
MODEL_KEY = "a key for the model"
# These name paths or ports, and a folder opens without them.
OF_THE_MACHINE = ("settings-path", "settings-synced.json", "server.json", "lock")


def fill(server, model):
    """Returns the API key that it has made."""
    admin = server.admin
    admin.rpc("credentials.set", ref="MODEL_KEY", value=MODEL_KEY)
    admin.rpc("settings.replace", namespace="chat", value=admin.section("chat")["value"] | {"maxRounds": 3})
    admin.call("POST", "/org-tags", {"id": "company"})
    admin.call("POST", "/org-tags", {"id": "研发", "parent": "company"})
    for username, tags in {"writer": ["company"], "reader": ["研发"], "guest": []}.items():
        admin.call("POST", "/users", {"username": username, "password": PASSWORD, "orgTags": tags})
    writer, reader = server.sign_in("writer"), server.sign_in("reader")
    writer.upload("handbook.pdf", pdf(["Welcome.", "Annual leave is ten days."]), visibility="org", orgTag="company")
    writer.upload("salary.txt", "Unpaid leave is a private matter.")
    writer.upload("假期.md", "# 假期\n\n年假是十天。", visibility="public")

    Image.new("RGB", (8, 8), "green").save(image := io.BytesIO(), "PNG")
    attachment = reader.call("POST", "/attachments", files={"file": ("green.png", image.getvalue())})["id"]
    model.queue(Answer(calls=[("search_knowledge", {"query": "annual leave"})]), "Ten days [1].")
    done = reader.ask("How much leave? 🌴", attachments=[attachment])
    reader.call("POST", f"/generations/{done['generationId']}/feedback", {"rating": "up", "reason": "简洁"})

    elsewhere = {"baseURL": "http://model.invalid/v1", "apiKeyEnv": "MODEL_KEY"}
    admin.rpc(
        "settings.replace", namespace="llm-qwen-local", value=admin.section("llm-qwen-local")["value"] | elsewhere
    )
    return reader.call("POST", "/me/keys", {"name": "script"})["key"]


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer() as model:
        server = Server(Path(scratch), settings_for(model.url))
        try:
            kept = {"api-key.txt": fill(server, model).encode()}
        finally:
            server.stop()
        for path in [server.settings, *sorted(server.data.rglob("*"))]:
            if path.is_file() and not path.name.endswith(OF_THE_MACHINE):
                kept[path.relative_to(scratch).as_posix()] = path.read_bytes()
        local = [path.encode() for path in (scratch, sys.prefix, str(STORED.parents[2]), str(Path.home() / "_")[:-1])]
        telling = [name for name, content in kept.items() if any(path in content for path in local)]
        assert not telling, f"A path of this machine is in {telling}"
    with zipfile.ZipFile(STORED / f"{version('citewell')}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in kept.items():
            archive.writestr(name, content)


if __name__ == "__main__":
    main()
