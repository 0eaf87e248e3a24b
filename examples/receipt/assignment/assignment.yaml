# The program reads a number of items, then a line "NAME QUANTITY PRICE" for each, and prints a
# receipt. An order of 50.00 or more gets 10% off.
version: 1
title: A shop receipt
module: receipt
limits: {time: 1s}
tests:
  "hidden/*": {hidden: true, points: 2}
