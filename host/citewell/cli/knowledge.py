"""`citewell ingest`, `search`, `eval` and `reindex`."""

import json
from pathlib import Path
from typing import Any

import click

from citewell.cli.options import Place, printable, with_place

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--owner", help="[default: the first admin]")
@click.option(
    "--visibility", type=click.Choice(["private", "org", "public"], case_sensitive=False), help="[default: private]"
)
@click.option("--org-tag", help="For --visibility org.")
@with_place
def ingest(
    place: Place, paths: tuple[Path, ...], owner: str | None, visibility: str | None, org_tag: str | None
) -> None:
    """Index files and folders. A file that was ingested before is replaced if it has changed."""
    from citewell.cli.client import connect
    from citewell.cli.ingestion import Ingestion

    if (visibility == "org") != bool(org_tag):
        raise click.ClickException("--visibility org and --org-tag go together")
    with connect(place) as client:
        client.act_as(owner)
        sharing = {name: value for name, value in {"visibility": visibility, "orgTag": org_tag}.items() if value}
        Ingestion(client, sharing).run(paths, place.folder.path)


@click.command()
@click.argument("query")
@click.option("--user", help="[default: the first admin]")
@click.option("--top-k", default=5, show_default=True)
@as_json
@with_place
def search(place: Place, query: str, user: str | None, top_k: int, as_json: bool) -> None:
    """Find the best passages that a user may read."""
    from citewell.cli.client import connect

    with connect(place) as client:
        client.act_as(user)
        results = client.call("POST", "/search", json={"query": query, "topK": top_k})
    if as_json:
        return click.echo(json.dumps(results, ensure_ascii=False))
    for number, hit in enumerate(results["hits"], 1):
        click.echo(f"{click.style(source_line(number, hit), bold=True)}\n{printable(hit['text'])}\n")
    if not results["hits"]:
        click.echo("Nothing was found.")
    if results["degraded"]:
        click.echo("Searched by keyword alone, in whole or in part.", err=True)
    return None


@click.command("eval")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@as_json
@with_place
def evaluate(place: Place, folder: str, as_json: bool) -> None:
    """Score the configured search on a labelled set in the BEIR layout."""
    from citewell.cli.client import connect

    with connect(place) as client:
        scores = client.call("POST", "/operator/eval", json={"path": folder})
    click.echo(json.dumps(scores) if as_json else "\n".join(f"{name:9} {score:.3f}" for name, score in scores.items()))


@click.command()
@with_place
def reindex(place: Place) -> None:
    """Rebuild the search index from the database."""
    from citewell.cli.client import connect

    with connect(place) as client:
        click.echo(f"Indexed {client.call('POST', '/operator/reindex')['documents']} documents anew.")


def source_line(number: int | str, passage: dict[str, Any]) -> str:
    page = passage.get("page") and f"p. {passage['page']}"
    return printable(f"[{number}] " + ", ".join(filter(None, (passage.get("fileName"), page, passage.get("anchor")))))


commands = [ingest, search, evaluate, reindex]
