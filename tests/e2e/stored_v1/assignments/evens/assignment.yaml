version: 1
title: Evens
policy: policy.yaml
rules: {forbid: [filter], on_violation: 1}
limits: {wall_time: 60s}
cases:
  - {call: "sum_even([1, 2, 3, 4])", expect: "6", points: 2}
  - {call: "sum_even([2])", expect: "2", hidden: true}
  - {stdin: "1 2\n", stdout: "2\n"}
