"""Answers to questions about the code: as objects, as a networkx graph and as rows for a model."""
