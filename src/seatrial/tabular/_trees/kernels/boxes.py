"""The walk that turns trees into boxes, compiled."""

from __future__ import annotations

from seatrial.tabular._core.compiling import kernel
from seatrial.tabular._trees.boxes import Boxes, fill_boxes, leaf_boxes
from seatrial.tabular._trees.ensemble import Ensemble
from seatrial.tabular._trees.partition import Partition

_fill_boxes = kernel(fill_boxes)


def compiled_boxes(ensemble: Ensemble, partition: Partition) -> Boxes:
    """Return what `leaf_boxes` does, some hundred times sooner."""
    return leaf_boxes(ensemble, partition, _fill_boxes)
