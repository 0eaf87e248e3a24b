version: 1
description: Screening interviews. The language and its plain builtins; no imports and no files.
extends: standard
limits: {time: 3s, memory: 128M}

builtins:
  deny: [__import__, __lazy_import__, compile, delattr, eval, exec, getattr, globals, help, locals,
         open, setattr, vars]

imports:
  deny: "*"
  allow: [__future__]
