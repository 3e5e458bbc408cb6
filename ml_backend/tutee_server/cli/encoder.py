"""`tutee encoder`."""

from pathlib import Path

import click

from tutee.encoders.pretrained import SOURCES, encoder_source, fetch_encoder, pin_encoder
from tutee.encoders.sentences import fetch_sentence_encoder
from tutee_server.cli.output import note


@click.group()
def encoder() -> None:
    """Prepare encoders for a machine that is offline."""


@encoder.command()
@click.argument("names", nargs=-1)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="By default, where tutee looks."
)
def fetch(names: tuple[str, ...], out: Path | None) -> None:
    """Download and build encoders, named as for --encoder; by default english and multilingual.

    Copy DIR over, and set TUTEE_ENCODER_DIR to it there.
    """
    for name in (pin_encoder(given).removesuffix("-static") for given in names or SOURCES):
        if not encoder_source(name):
            raise click.BadParameter(f"Give {', '.join(SOURCES)}, OWNER/MODEL or a folder, not {name!r}.")
        if name not in SOURCES:
            note(f"On the other machine, name it with --encoder {name}")
        click.echo(fetch_encoder(name, out))
        click.echo(fetch_sentence_encoder(name, out))
