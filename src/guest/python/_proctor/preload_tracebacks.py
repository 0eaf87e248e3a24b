"""Imports, in a zygote, the dozen modules that Python 3.13+ needs to print an exception."""

import traceback

# The exception must come from a source file, so that the modules that highlight its line load too.
try:
    traceback.format_list([()])  # type: ignore[list-item]
except ValueError as error:
    traceback.format_exception(error)
