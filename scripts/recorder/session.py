"""One run of a driver against the mock, under `tracetail run`.

Call it only inside a network namespace that has nothing but loopback.
"""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mock.exchange import Json
from mock.model import Model
from mock.server import serving
from scrub import scrub
from setups import HERE, Setup
from truth import events

PORT = 8400
MOCK = f"http://127.0.0.1:{PORT}"
TIMEOUT_SECONDS = 900
PROVIDERS = {
    "OPENAI_API_KEY": "mock",
    "OPENAI_BASE_URL": f"{MOCK}/v1",
    "OPENAI_API_BASE": f"{MOCK}/v1",
    "ANTHROPIC_API_KEY": "mock",
    "ANTHROPIC_BASE_URL": MOCK,
    "ANTHROPIC_API_BASE": MOCK,
    "GEMINI_API_KEY": "mock",
    "GOOGLE_GEMINI_BASE_URL": MOCK,
    "AWS_ACCESS_KEY_ID": "mock",
    "AWS_SECRET_ACCESS_KEY": "mock",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": MOCK,
}
# Nothing could get out, but a library that tries waits for its time-out.
NO_CALLING_HOME = {
    "AGNO_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "HAYSTACK_TELEMETRY_ENABLED": "false",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "METADATA_SERVER_DETECTION": "none",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "NO_GCE_CHECK": "true",
    "OTEL_NODE_RESOURCE_DETECTORS": "env",
    "TRACELOOP_TELEMETRY": "false",
}


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Session:
    setup: Setup
    work: Path
    tracetail: Path

    @property
    def installed(self) -> Path:
        return self.work / "environments" / self.setup.environment.name

    @property
    def home(self) -> Path:
        return self.work / "runs" / self.setup.name

    def flags(self) -> list[str]:
        return ["--content"] if self.setup.content else []

    def command(self) -> list[str]:
        launcher = ["opentelemetry-instrument"] if self.setup.auto else []
        return [*launcher, self.setup.environment.runtime, self.setup.driver]

    def variables(self) -> dict[str, str]:
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        own = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": f"{self.installed}/bin:{node}:/usr/bin:/bin",
            "OTEL_SERVICE_NAME": "support-desk" if self.setup.fleet else "travel-desk",
            "STAGE_URL": MOCK,
            "STAGE_API": self.setup.api,
            "STAGE_MODEL": self.setup.model_id,
            "STAGE_VARIANT": self.setup.variant,
        }
        return PROVIDERS | NO_CALLING_HOME | own | self.setup.env

    def play(self, model: Model) -> str:
        """Returns the spans and log records that arrived, as OTLP/JSON lines."""
        shutil.rmtree(self.home, ignore_errors=True)
        shutil.copytree(HERE / "drivers" / self.setup.environment.runtime, self.home)
        if self.setup.environment.runtime == "node":
            (self.home / "node_modules").symlink_to(self.installed / "node_modules")
        spans, log = self.home / "spans.jsonl", self.home / "log.txt"
        with serving(model, PORT), log.open("w") as output:
            done = subprocess.run(
                [self.tracetail, "run", *self.flags(), "--out", spans, "--", *self.command()],
                cwd=self.home,
                env=self.variables(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        text = spans.read_text(encoding="utf-8") if spans.exists() else ""
        if problem := what_went_wrong(done.returncode, model.ledger, text):
            raise Failed(f"{problem}; see {log}")
        return scrub(text, self.work)


def what_went_wrong(status: int, ledger: list[Json], spans: str) -> str:
    if strays := events(ledger, "off_script"):
        return f"off script: {strays[0]['problem']}"
    if status:
        return f"the driver ended with status {status}"
    return "" if "resourceSpans" in spans else "no spans arrived"
