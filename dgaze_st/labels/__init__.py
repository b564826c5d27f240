"""Where labels come from: gaze angles, the PoG algorithm, and each iteration's training table."""
