"""Whole jobs that join training to its scoring. Commands, scripts and notebooks all call these."""
