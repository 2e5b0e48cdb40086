"""Feature scoring and selection, as the two papers define them."""
