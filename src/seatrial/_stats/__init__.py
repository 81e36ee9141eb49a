"""How sure a figure is, given weights, blocks and serial correlation."""
