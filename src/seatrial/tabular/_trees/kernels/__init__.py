"""The compiled kernels. Importing any of these modules imports numba, which takes a second.

Leaves are boxes and rows are bits: one instruction tests a side of a box on 512 rows. A row can
reach a leaf after one feature changes only if it passes the leaf's other sides, so one pass over
the leaves serves every feature at once.

Kernels allocate nothing and have one signature each, which keeps compilation short. numba
renews a cached kernel when its own file changes, but not when a helper in another file does.
"""
