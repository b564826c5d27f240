"""The last four lines of Algorithms 1, 2 and 3: define, compile, schedule and train the CNN."""

from functools import partial

import keras

from dgaze_st.core.tables import POINT
from dgaze_st.networks.thesis_cnn import build_thesis_cnn, start_from_labels
from dgaze_st.training.generator import SampleWeightHolder, custom_generator
from dgaze_st.training.hardware import trainee
from dgaze_st.training.lesson import Lesson
from dgaze_st.training.losses import mae_sum_px, weighted_mae_loss_wrapper
from dgaze_st.training.optimizers import build_optimizer
from dgaze_st.training.schedules import step_decay


def learn_thesis_cnn(lesson: Lesson) -> keras.Model:
    recipe, table, size = lesson.job.recipe, lesson.table, lesson.job.target_size()
    network = build_thesis_cnn(size)
    start_from_labels(network, table.loc[table["weight"] > 0, POINT].to_numpy())
    holder = SampleWeightHolder()
    model = trainee(network, recipe.batch_size)
    model.compile(
        build_optimizer(recipe.optimizer, recipe.learning_rate), weighted_mae_loss_wrapper(holder), metrics=[mae_sum_px]
    )
    weights = (recipe.labeled_weight, recipe.unlabeled_weight)
    batches = partial(custom_generator, table, None, *weights, holder, recipe.batch_size, size)
    schedule = keras.callbacks.LearningRateScheduler(partial(step_decay, initial_rate=recipe.learning_rate))
    lesson.fit(model, batches, [schedule])
    return network
