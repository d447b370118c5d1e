"""Test an explanation: does its explainer set alone produce the decision, and does that need the positive part?"""

import numpy as np

from casetrace.arrays import Integers
from casetrace.networks.inputs import Inputs, TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent
from casetrace.recipes import Edits
from casetrace.remedies.plans import Retrain
from casetrace.remedies.results import ExplanationTest, Retest
from casetrace.remedies.trials import check_rows

_SUMMARIES = {
    (True, False): "The explainer set alone produces the decision, and without its positive part it does not.",
    (True, True): "The explainer set alone produces the decision, but so does it without its positive part.",
    (False, False): "The explainer set alone does not produce the decision, so other instances have a part in it.",
    (False, True): "The explainer set produces the decision only without its positive part, which suggests chance.",
}


def retest_explanation(
    history: History,
    training: TrainingSet,
    query: Inputs,
    positive: Integers,
    negative: Integers,
    retrain: Retrain,
    seed: int,
    progress: Progress = silent,
) -> ExplanationTest:
    """positive and negative are the rows of the query's two explainer sets."""
    both = np.union1d(positive, negative).astype(np.int64)
    check_rows(both.tolist(), training.rows)
    decided = int(history.deployed.decide(query)[0])

    def retest(done: int, kept: Integers) -> Retest:
        progress("Testing the explanation", done, 2)
        if not len(kept):
            return Retest(0, None, holds=False)
        label = retrain(Edits(tuple(np.setdiff1d(training.rows, kept).tolist())), seed).deployed.decide(query)[0]
        return Retest(len(kept), training.classes[label], bool(label == decided))

    rest = np.setdiff1d(both, positive)
    alone, without = retest(0, both), retest(1, rest)
    summary, prediction = _SUMMARIES[alone.holds, without.holds], training.classes[decided]
    if not without.holds and decided not in training.labels[rest]:
        summary += f' No instance outside the positive part is labelled "{prediction}", so the second test says little.'
    return ExplanationTest(prediction, alone, without, summary)
