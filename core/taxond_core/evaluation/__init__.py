"""How well a model would do on given labelled pages."""
