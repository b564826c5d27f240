"""ST-GP+: the recipe to pick. It is not in the thesis.

Iteration 1 trains a pretrained eye network on Set 3's truth. Each later one goes on from the model before it, on that
truth and on the model's labels for Sets 1 and 2, freed of each driver's bias. Validation decides when to stop.

\b
    python experiments/st_gp_plus.py DATASET --out runs/st-gp-plus
    python experiments/st_gp_plus.py DATASET --out runs/no-alignment --without alignment
"""

from dgaze_st.cli.scripts import run_method

if __name__ == "__main__":
    run_method("st-gp-plus", __doc__)
