version: 1
description: Plots, animations, web apps and a shell. Any Python, subprocesses and a private network.
extends: science
limits: {time: 30s, memory: 1G, cpus: 2, files: 10000, processes: 64}
shell: 10s
network: private
builtins: {allow: "*"}
imports: {allow: "*"}
attributes: {allow: "*"}
