"""The running daemon. `worker` starts the parts, and `pipeline` gives the order of a batch."""
