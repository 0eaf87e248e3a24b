version: 1
title: Sum of the even numbers
module: evens
limits: {time: 1s, memory: 128M}
cases:
  - {name: a few numbers, call: "sum_even([1, 2, 3, 4])", expect: "6"}
  - {name: no numbers, call: "sum_even([])", expect: "0"}
  - {name: negative numbers, call: "sum_even([-2, -3, 8])", expect: "6"}
  - {name: not a list, call: "sum_even(None)", raises: TypeError}
  - {name: many numbers, call: "sum_even(range(100001))", expect: "2500050000", points: 2, hidden: true}
  - {name: as a program, stdin: "1 2 3 4\n", stdout: "6\n", points: 2}
