"""MTGLS (Ghosh et al., 2022): eye features learned with no gaze labels, and three ways to read gaze from them."""
