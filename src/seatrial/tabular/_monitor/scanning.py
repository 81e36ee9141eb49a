"""One pass over the current rows. Each worker reads its own parts, and returns only their sums."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from seatrial._arrays import Ints
from seatrial._files import StrPath
from seatrial._intake import MissingColumns, Part, ReadOptions, list_parts, scan
from seatrial._intake.formats import STDIN
from seatrial._intake.read import naming
from seatrial._intake.store import batch_rows
from seatrial._parallel import as_finished
from seatrial._quoting import Quoting
from seatrial._words import listing
from seatrial.tabular._monitor.periods import Calendar
from seatrial.tabular._monitor.repeats import Openings
from seatrial.tabular._monitor.sums import Sums
from seatrial.tabular._monitor.tally import Tally

# The tasks do not depend on the number of workers, and so nor does the rounding of any sum.
_MOST_TASKS = 256
_LABEL = "Scanning"


@dataclass(frozen=True, eq=False)
class ScanJob:
    """What every task shares."""

    tally: Tally
    calendar: Calendar
    time: Any
    reading: ReadOptions

    @property
    def needed(self) -> list[Any]:
        """The columns without which no row can be counted."""
        names = self.time, self.tally.weight, self.tally.exposure
        return [name for name in names if name is not None]


def find_parts(tables: Sequence[StrPath]) -> list[Part]:
    """Return each file of some tables once, in one order, named from the folder that they share."""
    found: dict[Path, Part] = {}
    for table in tables:
        with naming(Path(table)):
            for part in list_parts(table):
                # A worker may stand in another folder.
                path = STDIN if part.path == STDIN else Path(os.path.abspath(part.path))  # noqa: PTH100
                found.setdefault(path.resolve(), replace(part, path=path))
    parts = [found[path] for path in sorted(found)]
    folders = [part.path.absolute().parent for part in parts]
    # Files on different drives share no folder.
    root = Path(os.path.commonpath(folders)) if len({x.anchor for x in folders}) == 1 else None
    return [
        replace(part, name=part.path.absolute().relative_to(root).as_posix()) if root else part
        for part in parts
    ]


def sum_parts(job: ScanJob, parts: Sequence[Part], n_jobs: int | None) -> Sums:
    """Add up some files. One that cannot be read is named, and none of its rows count."""
    step = -(-len(parts) // _MOST_TASKS)
    tasks = [parts[start : start + step] for start in range(0, len(parts), step)]
    return _in_order(as_finished(_sum_task, tasks, shared=job, n_jobs=n_jobs, label=_LABEL))


def sum_frame(job: ScanJob, frame: pd.DataFrame, n_jobs: int | None) -> Sums:
    """Add up a frame, a batch at a time."""
    ordinals = job.calendar.ordinals(frame[job.time])
    frame = frame.loc[:, frame.columns.isin([*job.needed, *job.tally.wanted])]
    step = batch_rows(frame.shape[1])
    tasks = [
        (start, frame.iloc[start : start + step], ordinals[start : start + step])
        for start in range(0, len(frame), step)
    ]
    return _in_order(as_finished(_sum_batch, tasks, shared=job, n_jobs=n_jobs, label=_LABEL))


def _in_order(finished: Iterable[tuple[int, Sums]]) -> Sums:
    total, waiting, due = Sums(), {}, 0
    for position, sums in finished:
        waiting[position] = sums
        while due in waiting:
            total.add(waiting.pop(due))
            due += 1
    return total


def _sum_batch(job: ScanJob, task: tuple[int, pd.DataFrame, Ints]) -> Sums:
    start, frame, ordinals = task
    try:
        return _compacted(job.tally(frame.reset_index(drop=True), ordinals, "the table"))
    except ValueError as error:
        where = f"In the current rows from position {start:,} on" if start else "In current"
        raise ValueError(f"{where}, " + str(error)) from None


def _sum_task(job: ScanJob, parts: Sequence[Part]) -> Sums:
    total = Sums()
    for part in parts:
        try:
            total.add(_sum_part(job, part))
        except MissingColumns as error:
            total.unreadable[part.name] = f"it lacks {listing([*map(repr, error.names)])}"
        except ValueError as error:
            # The reader's words may quote a cell.
            reason = str.__str__(str(error)).removeprefix(f"{part.path}: ").rstrip(".")
            total.unreadable[part.name] = Quoting(reason, "it could not be read")
    return _compacted(total)


def _sum_part(job: ScanJob, part: Part) -> Sums:
    total, openings = Sums(), Openings()
    names = {str(name): name for name in (*job.needed, *job.tally.wanted)}
    needed = list(map(str, job.needed))
    optional = [name for name in names if name not in needed]
    for table in scan(part, job.reading, columns=needed, optional=optional, time=str(job.time)):
        frame = table.frame.rename(columns=names)
        ordinals = job.calendar.ordinals(frame[job.time])
        sums = job.tally(frame, ordinals, part.name)
        sums.notes = list(table.notes)
        total.add(sums)
        openings.add(frame, ordinals)
    total.contents[part.name] = openings.digests(total.totals)
    if not total.totals and not total.undated:
        total.notes.append(f"found no rows in {part.name}")
    return total


def _compacted(sums: Sums) -> Sums:
    """Leave no row's own figures among the sums, beyond what a ladder holds."""
    for ladder in sums.ladders.values():
        ladder.compact()
    return sums
