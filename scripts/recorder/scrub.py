"""Takes what describes the recording machine out of OTLP/JSON lines."""

import json
import re
from pathlib import Path

from setups import HERE

MACHINE_KEYS = (
    "process.",
    "host.",
    "os.",
    "container.",
    "vcs.",
    "logfire.code.",
    "mlflow.user",
    "mlflow.source",
)
# Where a Python is installed, as tracebacks name it.
STANDARD_LIBRARY = r"(?<![\w/.+-])(/[\w.+-]+)+(?=/lib/python3\.\d+/)"


def scrub(text: str, work: Path) -> str:
    inside = r"(/(environments|runs)/[\w-]+(/lib/python3\.\d+)?)?"
    text = re.sub(re.escape(str(work)) + inside, "/app", text).replace(str(HERE), "/app")
    text = re.sub(STANDARD_LIBRARY, "/usr", text)
    return "".join(without_machine_keys(line) + "\n" for line in text.split("\n") if line)


def without_machine_keys(line: str) -> str:
    request = json.loads(line)
    for group in request.get("resourceSpans", []) + request.get("resourceLogs", []):
        attributes = group.get("resource", {}).get("attributes", [])
        attributes[:] = [each for each in attributes if not each["key"].startswith(MACHINE_KEYS)]
    return json.dumps(request, separators=(",", ":"), ensure_ascii=False)
