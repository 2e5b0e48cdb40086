"""The node classifiers. Each model is a trainer that makes a scorer; `base` says what both must do."""
