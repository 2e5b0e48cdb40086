"""Multinomial naive Bayes on word sequences, by Mladenić and Grobelnik."""
