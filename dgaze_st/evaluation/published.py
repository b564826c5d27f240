"""Figures as published in Bhagat (2023), Table 5.3. They are on DGAZE, and none was measured by this project."""

PUBLISHED_MAE_PX = {
    "st-gp": {"set3": 82.96, "unseen": 160.09},
    "st-gp-ns": {"set3": 79.14, "unseen": 162.13},
    "ws-gp": {"set3": 154.80, "unseen": 149.79},
}
"""At 50 epochs; for self-training, the best of ten iterations. The thesis does not say which MAE it reports."""
