"""ST-GP (Algorithm 1): self-training with random sampling.

Iteration 1 trains on Set 3's truth. Each later one trains a fresh network on Set 1, labelled by the model before it,
and on a fresh 30% of Set 2, labelled by the PoG algorithm.

\b
    python experiments/st_gp.py DATASET --out runs/st-gp --preset quick
    python experiments/st_gp.py DATASET --out runs/st-gp --preset quick --iteration 4
"""

from dgaze_st.cli.scripts import run_method

if __name__ == "__main__":
    run_method("st-gp", __doc__)
