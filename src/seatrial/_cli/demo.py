"""``seatrial demo``."""

import importlib

import click

from seatrial._cli import say
from seatrial._cli.trial import show
from seatrial._files import require_writable, write_whole

_SUBJECTS = ("model", "monitor", "strategy", "estimator", "bench")


@click.command("demo")
@click.argument("subject", type=click.Choice(_SUBJECTS), required=False)
@click.option(
    "--html", metavar="FILE", default="seatrial-demo.html", show_default=True, help="The page."
)
def command(subject: str | None, html: str) -> None:
    """Try one subject, or all of them, on data that comes with seatrial.

    Some of the examples are faulty on purpose, so the exit code is 0 whatever the verdicts.
    """
    from seatrial._demo.example import summary_table
    from seatrial._progress import track
    from seatrial._render import as_page

    require_writable(html)
    examples = [
        example
        for name in track([subject] if subject else _SUBJECTS, "Trying the examples")
        for example in importlib.import_module(f"seatrial._demo.{name}").run()
    ]
    for example in examples if subject else ():
        show(example.report)
        say()
    if len(examples) > 1:
        say(summary_table(examples) + "\n")
    write_whole(html, as_page(*(example.report.to_dict() for example in examples)))
    say(f"The evidence is in {html}.")
