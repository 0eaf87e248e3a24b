"""Renders source that contains mutation points.

`«a¦b¦c»` is a mutation point: the right submission has `a`, and a wrong one may have `b` or `c`.
Points can be nested.
"""

import re

INNERMOST_POINT = re.compile("«([^«»]*)»")


def render_right(template):
    while "«" in template:
        template = INNERMOST_POINT.sub(lambda point: point[1].split("¦")[0], template)
    return template


def render_mutant(template, rng, mutation_count):
    """Returns `template` with a wrong alternative at up to `mutation_count` random points."""
    point_count = template.count("«")
    mutated_indexes = rng.sample(range(point_count), min(mutation_count, point_count))
    indexes = iter(range(point_count))

    def choose_alternative(point):
        right, *wrong = point[1].split("¦")
        return rng.choice(wrong) if next(indexes) in mutated_indexes else right

    while "«" in template:
        template = INNERMOST_POINT.sub(choose_alternative, template)
    return template
