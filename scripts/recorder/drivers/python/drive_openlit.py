"""A provider's SDK under OpenLIT, inside the application's own agent and tool spans."""

import runpy

import start_openlit  # noqa: F401

runpy.run_module("drive_sdk")
