"""How each kind of network learns from one iteration's table. A learner takes a `Lesson` and returns a network."""
