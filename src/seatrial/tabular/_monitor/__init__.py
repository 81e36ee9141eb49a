"""The verdict on a model through time.

``baseline`` turns the validated rows into a ``tally``, which ``scanning`` applies to each batch of
the current ones. The checks read only the resulting ``sums``, and ``telling`` joins their periods.
A worker imports ``scanning`` and what lies below it, and starts sooner for needing no check.
"""
