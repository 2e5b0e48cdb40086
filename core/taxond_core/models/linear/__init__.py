"""The default model: a count profile picks promising nodes, and a linear classifier for each unit judges them."""
