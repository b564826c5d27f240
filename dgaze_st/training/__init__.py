"""What every method shares: recipes, an iteration's steps, fitting, predicting, hardware and the ResNet."""
