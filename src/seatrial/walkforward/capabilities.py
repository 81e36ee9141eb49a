"""The names by which a fitted model says what it can produce.

The drivers run `TO_WEIGHTS`, `TO_FORECAST` and `TO_PRICING`. The other two are reserved.
"""

from typing import Final

__all__ = ["BUNDLED", "TO_DENSITY", "TO_FORECAST", "TO_PRICING", "TO_SURFACE", "TO_WEIGHTS"]

TO_WEIGHTS: Final = "to_weights"
TO_FORECAST: Final = "to_forecast"
TO_PRICING: Final = "to_pricing"
TO_DENSITY: Final = "to_density"
TO_SURFACE: Final = "to_surface"

BUNDLED: Final = frozenset({TO_WEIGHTS, TO_FORECAST, TO_PRICING, TO_DENSITY, TO_SURFACE})

# The core capabilities, and the method that each one promises.
CORE_METHODS: Final = {
    TO_WEIGHTS: "to_weights",
    TO_FORECAST: "forecast",
    TO_PRICING: "expected_returns",
}
