"""``seatrial report``."""

import click

from seatrial._cli.trial import Outputs, show
from seatrial._files import write_whole


@click.command("report")
@click.argument("results", metavar="RESULT.json...", nargs=-1, required=True)
@click.option("--html", metavar="FILE", help="Write one page instead of printing the verdicts.")
def command(results: tuple[str, ...], html: str | None) -> None:
    """Draw saved verdicts as one page."""
    from seatrial._render import as_page
    from seatrial._verdict import Report

    Outputs(html=html).spare(results)
    reports = [Report.load(path) for path in results]
    if html is None:
        for report in reports:
            show(report)
    else:
        write_whole(html, as_page(*(report.to_dict() for report in reports)))
