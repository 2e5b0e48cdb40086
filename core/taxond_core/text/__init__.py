"""From markup and text to words."""
