"""Importing this starts OpenLIT."""

from pathlib import Path

import openlit

# Without a file of prices it would download one.
Path("prices.json").write_text('{"chat": {}}')
openlit.init(pricing_json="prices.json")
