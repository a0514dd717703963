"""Running unattended."""

from typer import Typer

app = Typer()
