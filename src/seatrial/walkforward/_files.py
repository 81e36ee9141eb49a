"""A view of returns that were read from files."""

import pandas as pd

from seatrial.io import Returns
from seatrial.walkforward._blocks import CharBlock, FeatureBlock
from seatrial.walkforward._panel import CrossSectionView
from seatrial.walkforward._series import TimeSeriesView


def as_view(returns: Returns) -> TimeSeriesView | CrossSectionView:
    """Return the view of what `seatrial.io.read_returns` read.

    It is a `CrossSectionView` if a panel or characteristics were asked for.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from seatrial import io
    >>> from seatrial.walkforward import as_view
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "returns.csv")
    ...     _ = path.write_text("date,ACME\\n2024-03-13,1.5%\\n2024-03-14,-0.2%")
    ...     found = io.read_returns(path)
    >>> as_view(found).assets
    ['ACME']
    """
    features, lag = returns.features, returns.lag or 0
    if returns.panel is None:
        return TimeSeriesView(
            returns.frame,
            blocks=[] if features is None else [FeatureBlock(features, lag=lag, name="features")],
            horizon=returns.horizon,
            risk_free=returns.risk_free,
        )
    ret, *chars = returns.panel.columns
    date, asset = map(str, returns.panel.index.names)
    return CrossSectionView(
        returns.panel.reset_index(),
        chars=chars,
        ret=ret,
        date_col=date,
        asset_col=asset,
        horizon=returns.horizon,
        char_blocks=[] if features is None else [_char_block(features, lag)],
    )


def _char_block(features: pd.DataFrame, lag: int) -> CharBlock:
    date, asset = map(str, features.index.names)
    chars = list(features.columns)
    return CharBlock(features.reset_index(), chars, lag=lag, date_col=date, asset_col=asset)
