"""`citewell users`."""

import sys

import click

from citewell.cli.options import Place, with_place

password_option = click.option("--password", help="[default: asked for, or read from a pipe]")


@click.group()
def users() -> None:
    """Manage accounts."""


@users.command()
@click.argument("username")
@click.option("--role", type=click.Choice(["user", "admin"]), default="user", show_default=True)
@click.option("--org-tag", "org_tags", multiple=True, help="May be repeated.")
@password_option
@with_place
def add(place: Place, username: str, role: str, org_tags: tuple[str, ...], password: str | None) -> None:
    """Create an account."""
    from citewell.cli.client import connect

    account = {"username": username, "password": password or _ask_password(), "role": role, "orgTags": org_tags}
    with connect(place) as client:
        client.call("POST", "/users", json=account)
    click.echo(f"Added the {role} {username}.")


@users.command("list")
@with_place
def list_users(place: Place) -> None:
    """List the accounts."""
    from citewell.cli.client import connect

    with connect(place) as client:
        for user in client.items("/users"):
            balance = "unlimited" if user["tokenBalance"] is None else f"{user['tokenBalance']:,}"
            role = "disabled" if user["disabled"] else user["role"]
            click.echo(f"{user['username']:24} {role:9} {balance:>12} tokens  {', '.join(user['orgTags'])}".rstrip())


@users.command()
@click.argument("username")
@password_option
@with_place
def passwd(place: Place, username: str, password: str | None) -> None:
    """Set a password, which signs the user out everywhere."""
    from citewell.cli.client import connect

    password = password or _ask_password()
    with connect(place) as client:
        user = next(
            (each for each in client.items("/users", q=username) if each["username"].casefold() == username.casefold()),
            None,
        )
        if user is None:
            raise click.ClickException(f"There is no user {username}")
        client.call("PATCH", f"/users/{user['id']}", json={"password": password})
    click.echo(f"Changed the password of {username}.")


def _ask_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


commands = [users]
