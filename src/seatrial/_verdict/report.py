"""The verdict of one trial."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from seatrial import _json, _registry, _render
from seatrial._console import prints_anywhere
from seatrial._errors import CheckFailed, require_choice
from seatrial._files import StrPath, write_whole
from seatrial._folders import Folders
from seatrial._quoting import as_stored, stored_notes
from seatrial._verdict.check import WAIVABLE, Check, Status, from_document, rank, to_document
from seatrial._verdict.estimate import Estimate
from seatrial._verdict.section import Section


@prints_anywhere
@dataclass(frozen=True, repr=False)
class Report:
    """The verdict of one trial, with its evidence.

    Index it by name to get one `Check`, or iterate over it to get them all.

    Attributes
    ----------
    subject : str
        The kind of trial: "model", "monitor", "strategy", "backtest", "causality", "estimator" or
        "benchmark".
    name : str
        What was on trial.
    checks : tuple of Check
    provenance : mapping
        Data hashes, parameters, limits, waivers, versions and the date.
    metrics : mapping of str to Estimate
        The headline figures, by name. They describe, and have no part in the status.
    metrics_of : mapping of str to mapping
        The same figures for something to read them against, such as ``"train"``.
    sections : tuple of Section
        What the page describes, beside the checks.

    Notes
    -----
    In the provenance, ``judged`` is the SHA-256 of the ``predictions``, ``positions`` or
    ``outputs``, taken to single precision. An estimator's are those out of sample, and it is absent
    if the code gave none. ``source`` has the ``name`` and ``sha256`` of the file that seatrial
    loaded, but not of those that it imports. Text parameters enter no digest, as a short password
    could be guessed from one.

    These parameters are recorded by value, for each step of a pipeline, and also from ``--param``,
    ``functools.partial`` and ``forecast_kwargs``:

    - a number, a flag or None, or a list, tuple or dict of up to ten of them;
    - a word that scikit-learn lists for the option;
    - a choice of XGBoost, LightGBM, CatBoost, InterpretML or seatrial, but not for your subclass.

    Other text is ``<str>``, and any other object goes by its name or type. Of an object without
    ``get_params``, only public attributes that are single values are listed.

    Examples
    --------
    >>> from seatrial.examples import loan_suite
    >>> report = loan_suite().validate(protected="sex", favorable_label=0)
    >>> report.passed, report["fairness"].status.value
    (False, 'fail')
    >>> [finding.key for finding in report["fairness"].findings]
    ['sex']
    """

    subject: str
    name: str
    checks: tuple[Check, ...]
    provenance: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Estimate] = field(default_factory=dict, kw_only=True)
    metrics_of: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict, kw_only=True)
    sections: Sequence[Section] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        for metrics in (self.metrics, *self.metrics_of.values()):
            for name, figure in metrics.items():
                if not isinstance(name, str) or not isinstance(figure, Estimate):
                    raise TypeError(
                        f"metrics maps a name to an Estimate, not {name!r} to {figure!r}."
                    )
        object.__setattr__(self, "sections", tuple(self.sections))
        if not all(isinstance(section, Section) for section in self.sections):
            raise TypeError("sections must each be a Section.")

    @property
    def status(self) -> Status:
        """The worst status of any check, or an error if nothing was tested."""
        worst = min((check.status for check in self.checks), key=rank, default=Status.SKIP)
        return Status.ERROR if worst is Status.SKIP else worst

    @property
    def passed(self) -> bool:
        """Whether something was tested, with no failure and no error."""
        return self.status not in (Status.ERROR, Status.FAIL)

    def __getitem__(self, name: str) -> Check:
        by_name = {check.name: check for check in self.checks}
        if name not in by_name:
            raise KeyError(f"This report has no check {name!r}. It has {', '.join(by_name)}.")
        return by_name[name]

    def __contains__(self, name: object) -> bool:
        return any(check.name == name for check in self.checks)

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def raise_for_status(self, *, strict: bool = False) -> None:
        """Raise `CheckFailed` with the findings unless the trial passed.

        With `strict`, a warning or an inconclusive check raises too.

        Examples
        --------
        >>> from seatrial import validate_causality
        >>> report = validate_causality(lambda x: x - x.mean(), [3.0, 1.0, 4.0, 1.0, 5.0] * 20)
        >>> report.raise_for_status()
        Traceback (most recent call last):
        seatrial._errors.CheckFailed: ...
        """
        if not self.passed or (strict and self.status in WAIVABLE):
            raise CheckFailed(_render.as_text(self._for_terminal(), alarms_only=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the report as a strict JSON document, without folders or your code's messages.

        Notes
        -----
        Text counts as a path if it begins with a folder that exists, a drive or a home folder, so a
        level such as ``/shop/shoes`` stays. Each folder gets one number.

        A model's verdict keeps small groups and single cells out:

        - Protected groups of under ten test rows are counted, and not named. A ``reference`` that
          is as rare is ``<withheld>``.
        - A class of under ten rows in both tables together goes by its position, from 0, as ``#2``.
          A waiver may give either. Labels that are 0, 1 or their own position stay.
        - The least and the greatest value give way to open ends, as in ``income < 31000``.
        - The edge of a slice or a bin is the roundest number that moves at most five rows, or 0.5%
          of them if that is more. Dates go to the nearest month, day or finer unit of which each
          range spans two. The figures come from the exact edges.
        - A median that drifted has only the digits that show the move.
        - A decile of under ten rows is joined with its neighbour in the calibration chart.
        - A remark of the reader's loses the cell that it quotes. The terminal shows it.
        """
        shown = self._for_terminal()
        if notes := shown["provenance"].get("notes"):
            shown["provenance"]["notes"] = stored_notes(notes)
        document: dict[str, Any] = Folders().hide(as_stored(shown))
        return document

    def _for_terminal(self) -> dict[str, Any]:
        optional = {
            "metrics_of": {name: _stored(each) for name, each in self.metrics_of.items()},
            "sections": [{**vars(each), "checks": list(each.checks)} for each in self.sections],
        }
        return {
            "format": _json.FORMAT,
            "kind": "report",
            "subject": self.subject,
            "name": self.name,
            "status": self.status.value,
            "passed": self.passed,
            "metrics": _json.encode(_stored(self.metrics)),
            **{key: _json.encode(value) for key, value in optional.items() if value},
            "checks": [to_document(check) for check in self.checks],
            "provenance": _json.encode(self.provenance),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Rebuild a report from the document that `to_dict` gave."""
        _json.require_format(document, source="The document")
        if document.get("kind") != "report":
            raise ValueError("The document does not hold a report.")
        try:
            checks = tuple(from_document(check) for check in document["checks"])
            provenance = dict(_json.decode(document["provenance"]))
            others = dict(_json.decode(document.get("metrics_of", {})))
            return cls(
                document["subject"],
                document["name"],
                checks,
                provenance,
                metrics=_revived(
                    _json.decode(document["metrics"]) if document["format"] > 1 else {}
                ),
                metrics_of={name: _revived(each) for name, each in others.items()},
                sections=[Section(**each) for each in _json.decode(document.get("sections", []))],
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"The report is damaged ({type(error).__name__}: {error}).") from error

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a report that was saved as JSON."""
        document = _json.loads(Path(path).read_bytes(), source=str(path))
        try:
            return cls.from_dict(document)
        except ValueError as error:
            raise ValueError(f"Cannot open {path}. {error}") from error

    def save(self, path: StrPath) -> None:
        """Write the report as a page (``.html``), as ``.json``, or as JUnit (``.xml``).

        Notes
        -----
        In JUnit, each check is a test whose class is the subject, the report's name and a short
        digest, as in ``model.Ridge-5c1f09ab``. The digest keeps two models of one class apart,
        since GitLab shows only the first test of each name. It covers the parameters, the options,
        the data, the name of the model's file, and the outputs that were judged. Outputs that were
        found to be random are left out: give ``name=`` to random models that differ in nothing
        else.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from seatrial import Report, validate_causality
        >>> report = validate_causality(lambda x: x.cumsum(), [3.0, 1.0, 4.0, 1.0, 5.0] * 20)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     report.save(path := pathlib.Path(folder, "verdict.json"))
        ...     Report.load(path).status.value
        'pass'
        """
        forms: dict[str, Callable[[_json.Document], str]] = {
            ".html": _render.as_page,
            ".json": _render.as_json,
            ".xml": _render.as_junit,
        }
        extension = Path(path).suffix.lower()
        require_choice(extension, forms, argument="The extension of path")
        write_whole(path, forms[extension](self.to_dict()))

    def register(
        self, name: str, *, description: str | None = None, tags: Mapping[str, Any] | None = None
    ) -> str:
        """Keep the report in the registry, and return the id of its run.

        The store is ``MLFLOW_TRACKING_URI`` if set, else ``.seatrial/`` in the current folder.

        Parameters
        ----------
        name : str
            Any text of up to 500 characters. A name may have many runs.
        description : str, optional
        tags : mapping, optional

        Notes
        -----
        MLflow allows few characters in a key and cuts long values, so its pages may show
        ``auc (test)`` as ``auc _test_``, and a key that begins ``seatrial.`` gains a leading ``_``.
        Listings and exports give your own spelling, whole. A name enters filters only as a hash.

        While seatrial calls MLflow, it sets those of these variables that you have not:

        - ``MLFLOW_DISABLE_TELEMETRY``, ``MLFLOW_DISABLE_AGENT_HINT`` and
          ``MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT`` to ``true``;
        - ``MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR`` to ``false``;
        - ``MLFLOW_HTTP_REQUEST_TIMEOUT`` to 4 seconds for the first request, then 60;
        - ``MLFLOW_HTTP_REQUEST_MAX_RETRIES`` to 1;
        - ``MLFLOW_SQLALCHEMYSTORE_POOLCLASS`` to ``NullPool``.
        """
        experiment = _registry.Experiment(_registry.REPORTS)
        return experiment.save(name, self.to_dict(), description=description, tags=tags)

    @classmethod
    def load_registered(cls, name: str, run_id: str | None = None) -> Self:
        """Load one run of a name from the registry: by default, the latest."""
        _registry.require_name(name)
        experiment = _registry.Experiment(_registry.REPORTS)
        return cls.from_dict(experiment.load(experiment.find(name, run_id)))

    def __repr__(self) -> str:
        return _render.as_text(self._for_terminal())

    def _repr_html_(self) -> str:
        return _render.as_notebook_cell(self.to_dict())


def _stored(metrics: Mapping[str, Estimate]) -> _json.Document:
    return {
        name: {"value": each.value, "interval": each.interval and list(each.interval)}
        for name, each in metrics.items()
    }


def _revived(stored: _json.Document) -> dict[str, Estimate]:
    return {name: Estimate(**figure) for name, figure in stored.items()}
