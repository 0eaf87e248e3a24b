# Every key is optional. Input/output tests need no entry: add NAME.in and NAME.ans in this directory.
version: 1
title: Counting vowels      # name it as in your gradebook
module: solution            # students submit solution.py, and the tests import solution
limits: {time: 2s, memory: 256M}

tests:                      # settings for the tests whose names match; each is worth 1 point otherwise
  "test_hidden*": {hidden: true, points: 2}

# provide: [data.csv]       # files that are added to the working directory
# rules:
#   forbid: [.count]
#   require: [loop]
