"""`citewell ask`."""

import json
import re
from typing import Any

import click

from citewell.cli.knowledge import source_line
from citewell.cli.options import Place, printable, with_place


@click.command()
@click.argument("question")
@click.option("--user", help="[default: the first admin]")
@click.option("--model", help="route/model [default: chat.model]")
@click.option("--effort", help="A reasoning effort that the model declares.")
@with_place
def ask(place: Place, question: str, user: str | None, model: str | None, effort: str | None) -> None:
    """Stream a cited answer, in a conversation of its own. Ctrl-C stops it."""
    from websockets.sync.client import connect as open_socket

    from citewell.cli.client import connect

    with connect(place) as client:
        client.act_as(user)
        with open_socket(f"ws{client.url[4:]}/ws/chat?token={client.token}", proxy=None, max_size=None) as socket:
            conversation = client.call("POST", "/conversations", json={"current": False})["conversationId"]
            chat = {"type": "chat", "text": question, "model": model, "effort": effort, "conversationId": conversation}
            socket.send(json.dumps(chat))
            done = _follow(socket, conversation)
    _show_sources(done)


def _follow(socket: Any, conversation: str) -> dict[str, Any]:
    started: dict[str, Any] = {}
    try:
        while True:
            event: dict[str, Any] = json.loads(socket.recv())
            if event["type"] == "error":
                raise click.ClickException(event["message"])
            if event["type"] == "started" and event["conversationId"] == conversation:
                started = event
            # The socket also carries the user's other generations.
            if not started or event.get("generationId") != started["generationId"]:
                continue
            if event["type"] == "delta" and event["channel"] == "text":
                click.echo(printable(event["text"]), nl=False)
            elif event["type"] == "tool" and event["status"] == "running":
                click.secho(printable(f"{event['name']}: {event['query'] or ''}"), dim=True, err=True)
            elif event["type"] == "done":
                return event
    except KeyboardInterrupt:
        socket.send(json.dumps({**started, "type": "stop"}))
        raise


def _show_sources(done: dict[str, Any]) -> None:
    mentioned = {
        n for marker in re.findall(r"[\[【]([\d,，\s]+)[\]】]", done["text"]) for n in re.findall(r"\d+", marker)
    }
    cited = [source_line(number, citation) for number, citation in done["citations"].items() if number in mentioned]
    best = [
        f"{source_line(n, hit)}\n{printable(hit.get('text', ''))}\n"
        for n, hit in enumerate(done.get("passages", ()), 1)
    ]
    click.echo("\n".join(["\n" if cited or best else "", *cited, *best]))
    for notice in done["notices"]:
        click.echo(notice["message"], err=True)
    if done["status"] != "completed":
        error = done.get("error")
        raise click.ClickException(
            f"{error['message']} ({error['code']})" if error else f"The answer was {done['status']}"
        )


commands = [ask]
