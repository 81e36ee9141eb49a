"""TestSuite, with its DataSet, its results and their figures."""
