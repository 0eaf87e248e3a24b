import pandas as pd
from gradescope_utils.autograder_utils.decorators import partial_credit, visibility
from model import clean, predict


def test_clean_fills_gaps_with_the_mean():
    cleaned = clean(pd.DataFrame({"hours": [1.0, None, 2.0], "attendance": [50, 60, 70]}))
    expected = pd.DataFrame({"hours": [1.0, 1.5, 2.0], "attendance": [50, 60, 70]})
    pd.testing.assert_frame_equal(cleaned, expected, check_dtype=False, atol=1e-6)


@visibility("hidden")
@partial_credit(4)
def test_accuracy(set_score=None):
    """Guessing earns nothing, and 85% or more earns all."""
    labels = pd.read_csv("labels.csv")["passed"].tolist()
    guesses = list(predict(pd.read_csv("train.csv"), pd.read_csv("unlabelled.csv")))
    assert len(guesses) == len(labels)
    accuracy = sum(int(guess) == label for guess, label in zip(guesses, labels, strict=True)) / len(
        labels
    )
    set_score(4 * min(max(accuracy - 0.6, 0) / 0.25, 1))
