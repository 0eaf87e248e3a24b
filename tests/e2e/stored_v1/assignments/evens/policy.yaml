version: 1
extends: standard
imports: {deny: [heapq]}
