"""Errors, tables and figures, from files alone. Nothing here imports Keras."""
