"""The commands. Each imports its task when it runs, so that none pays for another's libraries."""

from typer import Typer

from framesift.cli.commands import (
    labelling,
    learning,
    maintenance,
    predicting,
    rounds,
    run,
    serving,
    sources,
    streams,
)

app = Typer(
    help="Pick the few frames of traffic video that are worth labelling or sending.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for topic in (run, sources, rounds, labelling, learning, predicting, streams, serving, maintenance):
    app.add_typer(topic.app)
