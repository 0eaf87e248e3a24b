version: 1
title: A lending library
module: library
provide: [errors.py]
tests:
  "Hidden.*": {hidden: true, points: 1.5}
