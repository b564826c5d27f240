"""WS-GP (Algorithm 3): weighted semi-supervised learning.

\b
    python experiments/ws_gp.py DATASET --out runs/ws-gp --preset quick
"""

from collections.abc import Iterable
from functools import partial

import dgaze_st as dg
from dgaze_st.cli.scripts import run_method

keras = dg.load_keras()  # `import keras`, without TensorFlow's start-up messages.


def ws_gp(iterations: Iterable[dg.Iteration]) -> None:
    for iteration in iterations:  # There is only one.
        recipe, size, holder = iteration.recipe, iteration.target_size, dg.SampleWeightHolder()
        labeled = iteration.labels("set3", by="truth")
        unlabeled = iteration.labels("set1", "set2", by="pog")
        weights = 0.9, 0.1  # Of the labeled rows, and of the others.
        table = iteration.training_table(labeled, unlabeled, weights=weights)
        batches = partial(dg.custom_generator, table, None, *weights, holder, recipe.batch_size, size)

        model = dg.build_thesis_cnn(size)  # Table 4.1: a keras.Sequential, with fresh weights.
        dg.start_from_labels(model, table)
        loss = dg.weighted_mae_loss_wrapper(holder)  # Equation 4.5.
        model.compile(keras.optimizers.Adam(0.001), loss, metrics=[dg.mae_sum_px])
        scheduler = keras.callbacks.LearningRateScheduler(partial(dg.step_decay, initial_rate=0.001))  # Equation 4.4.
        iteration.fit(model, table, batches, [scheduler])

        iteration.save_and_predict(model)
        iteration.write_pseudo_labels(iteration.labels("set1", "set2", by="model"))  # pseudo_labels.csv


if __name__ == "__main__":
    run_method("ws-gp", ws_gp, __doc__)
