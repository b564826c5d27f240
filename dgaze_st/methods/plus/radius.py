"""The scale of ST-GP+'s error radius, which is to hold the true point nine times in ten."""

import keras
import numpy as np

from dgaze_st.core.tables import POINT, RADIUS, read_table
from dgaze_st.methods.plus.validation import holds_out_people, round_of, validation_rows
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import predict_points

COVERAGE = 0.9
_USUAL_FACTOR = 2.6
"""What holds 90% for new people of the Columbia eyes."""
_USUAL_FACTOR_PEOPLE = 8
"""It counts as this many held-out people: one person's own factor is often a third off."""
_LARGEST_PULL = 1.6
"""A measured factor that lies further from it than this shows data of another kind."""
_SAMPLE_ROWS = 500


def radius_factor(network: keras.Model, iteration: Iteration) -> float:
    """By how much to multiply the network's own estimate of its error.

    The last round knows every labelled person. It keeps the typical radius of its teacher, which did not.
    """
    plan = round_of(iteration)
    if plan.final and plan.teacher:
        rows = iteration.rows[iteration.rows["split"] != "unseen"]
        rows = rows.sample(min(len(rows), _SAMPLE_ROWS), random_state=0)
        teachers_px = read_table(plan.teacher.predictions).loc[rows.index, RADIUS]
        return float(teachers_px.median() / predict_points(network, rows)[RADIUS].median())
    rows = validation_rows(iteration)
    predicted = predict_points(network, rows)
    ratios = np.linalg.norm(predicted[POINT] - rows[POINT], axis=1) / predicted[RADIUS].clip(lower=0.01)
    measured = float(np.quantile(ratios, COVERAGE))
    if not holds_out_people(iteration):  # Blocks of time know nothing of other people.
        return measured if iteration.rows["driver"].nunique() == 1 else max(measured, _USUAL_FACTOR)
    people = rows["driver"].nunique()
    pull = (_USUAL_FACTOR / measured) ** (_USUAL_FACTOR_PEOPLE / (people + _USUAL_FACTOR_PEOPLE))
    return measured * float(np.clip(pull, 1 / _LARGEST_PULL, _LARGEST_PULL))
