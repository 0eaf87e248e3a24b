"""The idioms of the grammar. differential.grammar describes their notation.

To add one, append an Idiom to the list of its module. A submission must satisfy the `standard`
policy, and no mutant may loop forever or depend on an address, the clock or an unseeded generator.
"""

from differential.idioms import classes, functions, plain_data, process_state, reviewed, substitutes

PLAIN_DATA_IDIOMS = plain_data.IDIOMS
PROCESS_STATE_IDIOMS = process_state.IDIOMS
REVIEWED_IDIOMS = reviewed.IDIOMS
OBJECT_IDIOMS = classes.IDIOMS + functions.IDIOMS + substitutes.IDIOMS
