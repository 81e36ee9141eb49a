"""Tables, their splits, and the models that read them."""
