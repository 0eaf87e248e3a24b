from word_counts import count_words, most_common, split_words


def test_split_on_spaces() -> None:
    assert split_words("red  green blue") == ["red", "green", "blue"]


def test_split_drops_punctuation_and_capitals() -> None:
    assert split_words("Stop, thief! Stop.") == ["stop", "thief", "stop"]


def test_count_repeats() -> None:
    assert count_words("rain rain go") == {"rain": 2, "go": 1}


def test_count_leaves_out_common_words() -> None:
    assert count_words("the end of the road") == {"end": 1, "road": 1}


def test_most_common_first() -> None:
    assert most_common("tea milk tea sugar tea milk", 2) == ["tea", "milk"]


def test_most_common_of_nothing() -> None:
    assert most_common("", 3) == []


def test_hidden_ties_are_alphabetical() -> None:
    assert most_common("pear fig apple fig pear apple", 2) == ["apple", "fig"]


def test_hidden_apostrophes_stay() -> None:
    assert split_words("Don't say 'never'") == ["don't", "say", "never"]
