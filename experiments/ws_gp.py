"""WS-GP (Algorithm 3): weighted semi-supervised learning.

One network trains on Set 3's truth at weight 0.9, and on Sets 1 and 2, labelled by the PoG algorithm, at weight 0.1.

\b
    python experiments/ws_gp.py DATASET --out runs/ws-gp --preset quick
"""

from dgaze_st.cli.scripts import run_method

if __name__ == "__main__":
    run_method("ws-gp", __doc__)
