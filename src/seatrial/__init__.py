"""Put quantitative work on trial, and get one verdict with its evidence.

As a pytest plugin, seatrial would have its modules rewritten for nothing: PYTEST_DONT_REWRITE.
"""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
