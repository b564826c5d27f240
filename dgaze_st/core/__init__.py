"""Errors, tables and the folders that hold data sets and runs."""
