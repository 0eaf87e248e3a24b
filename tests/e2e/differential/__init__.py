"""A differential property test: proctor's outcomes against those of native pytest and unittest.

One seed goes through these modules:

    idioms, values   the grammar's rules
    grammar          expands the rules into a submission's definitions and a test's steps
    layout           arranges steps into tests, fixtures and classes, in one of three styles
    exactness        keeps most plain-data files free of code that causes a cross-check
    recorder         observes each check's value with the right submission
    assertions       turns each check and its observed value into an assertion
    mutation         derives the wrong submissions
    generator        combines the above into a Program
    oracle           runs a Program natively, in a new fork for each submission
    comparison       grades it with proctor, and lists the disagreements
    reduction        shrinks a disagreement to a few lines
    campaign         does all of this for a range of seeds, and counts the cases
"""
