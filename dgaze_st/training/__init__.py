"""Recipes, batches, losses, schedules and the one iteration loop."""
