"""A provider's SDK under OpenLIT, inside the application's own agent and tool spans."""

import runpy
from pathlib import Path

import openlit

# Without a file of prices it would download one.
Path("prices.json").write_text('{"chat": {}}')
openlit.init(pricing_json="prices.json")
runpy.run_module("drive_sdk")
