"""ST-GP (NS) (Algorithm 2): self-training with no sampling.

Iteration 1 trains on Set 3's truth. Each later one trains a fresh network on Sets 1 and 2, labelled by the model
before it.

\b
    python experiments/st_gp_ns.py DATASET --out runs/st-gp-ns --preset quick
    python experiments/st_gp_ns.py DATASET --out runs/st-gp-ns --preset quick --iteration 4
"""

from dgaze_st.cli.scripts import run_method

if __name__ == "__main__":
    run_method("st-gp-ns", __doc__)
