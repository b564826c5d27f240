"""ST-GP (Algorithm 1): self-training with random sampling.

\b
    python experiments/st_gp.py DATASET --out runs/st-gp --preset quick [--iteration 4]
"""

from collections.abc import Iterable
from functools import partial

import dgaze_st as dg
from dgaze_st.cli.scripts import run_method

keras = dg.load_keras()  # `import keras`, without TensorFlow's start-up messages.


def st_gp(iterations: Iterable[dg.Iteration]) -> None:
    for iteration in iterations:  # 1 to 10, less those that are finished.
        recipe, size, holder = iteration.recipe, iteration.target_size, dg.SampleWeightHolder()
        if iteration.number == 1:
            table = iteration.training_table(iteration.labels("set3", by="truth"))
        else:
            table = iteration.training_table(iteration.read_pseudo_labels())  # As written below, with your edits.
        batches = partial(dg.custom_generator, table, None, 1, 1, holder, recipe.batch_size, size)

        model = dg.build_thesis_cnn(size)  # Table 4.1: a keras.Sequential, with fresh weights.
        dg.start_from_labels(model, table)
        loss = dg.weighted_mae_loss_wrapper(holder)  # With weights of 1, equation 4.3.
        model.compile(keras.optimizers.Adam(0.001), loss, metrics=[dg.mae_sum_px])
        scheduler = keras.callbacks.LearningRateScheduler(partial(dg.step_decay, initial_rate=0.001))  # Equation 4.4.
        iteration.fit(model, table, batches, [scheduler])

        iteration.save_and_predict(model)
        set_1 = iteration.labels("set1", by="model")
        set_2 = iteration.labels("set2", by="pog", share=0.3)  # A new sample each time.
        iteration.write_pseudo_labels(set_1, set_2)  # pseudo_labels.csv


if __name__ == "__main__":
    run_method("st-gp", st_gp, __doc__)
