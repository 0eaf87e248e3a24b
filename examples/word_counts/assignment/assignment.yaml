version: 1
title: Word counts
module: word_counts
limits: {time: 2s}
provide: [common_words.txt]
rules:
  forbid: [collections.Counter]
  on_violation: 2
tests:
  "test_hidden*": {hidden: true, points: 2}
