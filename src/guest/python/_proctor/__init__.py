"""The Python runtime of test runners and sessions.

The package is frozen into the zygote. The modules that every test uses import as little as
possible, because each loaded module makes every fork slower.
"""
