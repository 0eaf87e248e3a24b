version: 1
description: Any Python at all. There are no Python rules; the kernel alone confines the run.
limits: {time: 5s, memory: 256M}
builtins: {allow: "*"}
imports: {allow: "*"}

# The zygote imports these modules in advance once many submissions import any of them.
preload: [__future__, array, bisect, collections, collections.abc, copy, dataclasses, datetime,
          decimal, enum, fractions, functools, heapq, json, operator, os, random, re, string,
          tempfile, typing]
