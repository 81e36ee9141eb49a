"""Imports that are allowed to fail."""

import sys
from types import TracebackType


class MissingTool(ImportError):
    """A program or a device is absent, which no list of Python packages would reveal."""


class safe_import_context:
    """Swallow an ``ImportError``, and mark the class in this file as not installed.

    Attributes
    ----------
    failed_import : bool
    import_error : ImportError or None

    Examples
    --------
    >>> from seatrial.bench import safe_import_context
    >>> with safe_import_context() as context:
    ...     import a_package_that_is_absent
    >>> context.failed_import
    True
    """

    def __init__(self) -> None:
        self.failed_import = False
        self.import_error: ImportError | None = None

    def __enter__(self) -> "safe_import_context":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        if not isinstance(error, ImportError):
            return False
        self.failed_import, self.import_error = True, error
        # The loader looks among the file's names, and the context may be unnamed or rebound.
        sys._getframe(1).f_globals.setdefault("__failed_import__", self)
        return True
