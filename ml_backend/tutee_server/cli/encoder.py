"""`tutee encoder`."""

from pathlib import Path

import click

from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.encoders.sentences import fetch_sentence_encoder


@click.group()
def encoder() -> None:
    """Prepare encoders for a machine that is offline."""


@encoder.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SOURCES)))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="By default, where tutee looks."
)
def fetch(names: tuple[str, ...], out: Path | None) -> None:
    """Download and build the named encoders, by default all. Copy DIR over, and set TUTEE_ENCODER_DIR to it there."""
    for name in names or SOURCES:
        click.echo(fetch_encoder(name, out))
        click.echo(fetch_sentence_encoder(name, out))
