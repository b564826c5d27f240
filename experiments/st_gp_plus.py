"""ST-GP+: the recipe to pick. It is not in the thesis.

Iteration 1 trains a pretrained eye network on Set 3's truth. Each later one goes on from the model before it, on that
truth and on the model's labels for Sets 1 and 2, freed of each driver's bias. Validation decides when to stop.

\b
    python experiments/st_gp_plus.py DATASET --out runs/st-gp-plus
    python experiments/st_gp_plus.py DATASET --out runs/no-alignment --without alignment
"""

from collections.abc import Iterable

from dgaze_st.cli.scripts import run_method
from dgaze_st.methods.plus.recipes import learn_eye_net, teachers_labels
from dgaze_st.training.iteration import Iteration


def st_gp_plus(iterations: Iterable[Iteration]) -> None:
    for iteration in iterations:  # Until validation ends the run.
        iteration.save_and_predict(learn_eye_net(iteration))
        iteration.write_pseudo_labels(teachers_labels(iteration))


if __name__ == "__main__":
    run_method("st-gp-plus", st_gp_plus, __doc__)
