"""The on-call agent's prompt and tools, and the turns of an ordinary day."""

import random
from collections.abc import Callable

from mock.script import Call, Step, Tool

SERVICES = ["billing", "checkout", "search", "catalog", "accounts", "mailer", "ledger", "gateway"]
REGIONS = ["us-east-1", "us-west-2", "eu-west-1", "eu-central-1"]
WORDS = ["order", "retry", "token", "batch", "queue", "cursor", "lease", "quota", "shard", "route"]
RULES = [
    "Read the ticket and the last hour of logs before you suggest any change to {}.",
    "Run the unit tests of {} after every edit, and quote the summary line in your answer.",
    "A deploy of {} goes to one region first and waits ten minutes for the error rate to settle.",
    "Never restart {} in two regions at once, and tell its owners in the ticket when you do.",
    "The configuration of {} lives beside its code; secrets are referred to by name only.",
    "If the error budget of {} is spent, propose a rollback before you propose a fix.",
    "Reports on {} cover seven days unless the engineer names another period.",
]
PROMPT = "\n".join(
    [
        "You are the on-call assistant at Northwind Labs. Use tools for live data and be brief.",
        *(f"- {rule.format(service)}" for service in SERVICES for rule in RULES),
    ]
)
TOOLS = [
    Tool("get_ticket", "Read a ticket.", ["ticket"]),
    Tool("fetch_logs", "The last hour of a service's logs in a region.", ["service", "region"]),
    Tool("search_code", "Find the files that mention a word.", ["query"]),
    Tool("read_file", "Read a file of the repository.", ["path"]),
    Tool("run_command", "Run a shell command in the repository.", ["command"]),
    Tool("job_status", "The state of a deploy job.", ["job"]),
    Tool("list_workers", "The workers of a pool.", ["pool"]),
    Tool("build_report", "Summarise a service's error budget.", ["service"]),
]
Exchange = tuple[str, list[Step]]


class Desk:
    """Makes up the turns of one conversation, about one service."""

    def __init__(self, chance: random.Random) -> None:
        self.chance, self.service = chance, chance.choice(SERVICES)

    def ordinary_turns(self) -> list[Exchange]:
        kinds: list[Callable[[], Exchange]] = [self.logs, self.tests, self.deploy, self.report]
        later = self.chance.sample(kinds, self.chance.randint(1, 2))
        return [self.chance.choice([self.ticket, self.code])(), *(kind() for kind in later)]

    def name(self) -> str:
        return "_".join(self.chance.sample(WORDS, 2))

    def lines(self, count: int) -> str:
        number = self.chance.randint
        return "\n".join(f"{self.name()} = {self.name()}({number(1, 999)})" for _ in range(count))

    def call(self, tool: str, result: object = None, error: str = "", **arguments: str) -> Call:
        return Call(tool, arguments, result, error, self.chance.uniform(0.2, 0.9))

    def step(self, *calls: Call, text: str = "") -> Step:
        return Step(text, list(calls), seconds=self.chance.uniform(0.12, 0.3))

    def ticket(self) -> Exchange:
        ticket, cause = f"OPS-{self.chance.randint(1000, 9999)}", self.name()
        read = self.call(
            "get_ticket", {"title": f"{cause} is slow", "trace": self.lines(30)}, ticket=ticket
        )
        answer = f"{ticket} reports that {cause} in {self.service} is slow."
        return f"What is {ticket} about?", [self.step(read), self.step(text=answer)]

    def code(self, length: int = 40) -> Exchange:
        word = self.name()
        path = f"{self.service}/{word}.py"
        search = self.call("search_code", {"files": [path]}, query=word)
        read = self.call("read_file", {"text": self.lines(length)}, path=path)
        answer = self.step(text=f"It is set near the top of {path}.")
        return f"Where does {self.service} set {word}?", [
            self.step(search),
            self.step(read),
            answer,
        ]

    def log_call(self, region: str, error: str = "") -> Call:
        return self.call(
            "fetch_logs", {"lines": self.lines(15)}, error, service=self.service, region=region
        )

    def logs(self) -> Exchange:
        first, second = self.chance.sample(REGIONS, 2)
        both = self.step(self.log_call(first), self.log_call(second))
        answer = self.step(text=f"Both are quiet, apart from warnings about {self.name()}.")
        return f"Compare the logs of {self.service} in {first} and {second}.", [both, answer]

    def command(self, command: str, exit_code: int, output: str) -> Step:
        return self.step(
            self.call("run_command", {"exit_code": exit_code, "output": output}, command=command)
        )

    def tests(self) -> Exchange:
        summary = f"{self.chance.randint(20, 400)} passed, 0 failed"
        run = self.command(f"pytest {self.service}", 0, summary)
        return f"Do the tests of {self.service} pass?", [run, self.step(text=f"Yes: {summary}.")]

    def deploy(self) -> Exchange:
        """Polls, and each answer differs: that is progress, and no loop."""
        job = f"deploy-{self.chance.randint(100, 999)}"
        states = ["queued", "building", "rolling out", "done"][self.chance.randint(0, 3) :]
        polls = [self.step(self.call("job_status", {"state": state}, job=job)) for state in states]
        workers = self.call("list_workers", {"idle": self.chance.randint(1, 9)}, pool=self.service)
        return f"Has {job} finished?", [
            *polls,
            self.step(workers),
            self.step(text=f"{job} is done."),
        ]

    def report(self) -> Exchange:
        left = self.chance.randint(35, 99)
        build = self.call("build_report", {"budget_left_percent": left}, service=self.service)
        answer = self.step(text=f"{left}% of this week's budget is left.")
        return f"How is the error budget of {self.service}?", [self.step(build), answer]
