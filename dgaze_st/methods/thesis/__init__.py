"""All that chapter 4 of the thesis (Bhagat, 2023) names: the CNN, the generator, the loss and the three methods."""
