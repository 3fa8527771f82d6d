"""Runs the SQL on stdin in the chdb database at argv[1], and prints the last result."""

import importlib
import sys

# Imported by name, since chdb is installed only where this runs.
session = importlib.import_module("chdb.session").Session(sys.argv[1])
result = b""
for statement in filter(str.strip, sys.stdin.read().split(";\n")):
    result = session.query(statement, "JSONEachRow").bytes()
session.close()
sys.stdout.buffer.write(result)
