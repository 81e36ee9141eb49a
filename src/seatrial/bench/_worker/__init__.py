"""What runs in the child process, beside the benchmark's code.

The child may live in a fresh environment, with Python 3.10 and without seatrial's dependencies.
These modules therefore import only the standard library, and numpy inside functions.
"""
