"""Angles and their estimators, the PoG algorithm, camera geometry and calibration."""
