"""The four methods that the thesis compares itself with in Table 5.3."""
