"""The problems that can be planted in a conversation, and the blips that are no problem."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mock.script import Step, Turn

from .desk import REGIONS, Desk, Exchange

BROKEN_REGION = "ap-south-2"
CHEAPER_MODELS = {
    "gpt-4.1": "gpt-4.1-mini",
    "sonnet-4-5-20250929": "haiku-4-5-20251001",
    "sonnet-4-5": "haiku-4-5",
}


@dataclass
class Conversation:
    desk: Desk
    model: str
    turns: list[Turn]

    def add(self, exchange: Exchange) -> None:
        question, steps = exchange
        self.turns.append(
            replace(self.turns[-1], number=len(self.turns), question=question, steps=steps)
        )

    def change_later_turns(self, change: Callable[[Turn], Turn]) -> None:
        self.turns[1:] = map(change, self.turns[1:])

    def refuse_first(self, statuses: list[int]) -> None:
        self.turns[0].steps[:0] = [Step(status=status) for status in statuses]


def reorder_tools(conversation: Conversation) -> None:
    conversation.change_later_turns(lambda turn: replace(turn, tool_rotation=turn.number))


def rewrite_history(conversation: Conversation) -> None:
    conversation.change_later_turns(lambda turn: replace(turn, rewrites_history=True))


def let_cache_expire(conversation: Conversation) -> None:
    pause = conversation.desk.chance.uniform
    conversation.change_later_turns(lambda turn: replace(turn, pause=pause(720, 1500)))


def switch_model(conversation: Conversation) -> None:
    usual = next(name for name in CHEAPER_MODELS if name in conversation.model)
    cheaper = conversation.model.replace(usual, CHEAPER_MODELS[usual])
    conversation.change_later_turns(lambda turn: replace(turn, model=cheaper))


def loop_over_two_tools(conversation: Conversation) -> None:
    desk = conversation.desk
    job, steps = f"deploy-{desk.chance.randint(1000, 1999)}", []
    for _ in range(desk.chance.randint(4, 6)):
        steps.append(desk.step(desk.call("job_status", {"state": "waiting for a worker"}, job=job)))
        steps.append(desk.step(desk.call("list_workers", {"idle": 0}, pool=desk.service)))
    conversation.add((f"Why is {job} stuck?", [*steps, desk.step(text="I could not find out.")]))


def fail_in_one_region(conversation: Conversation) -> None:
    desk = conversation.desk
    number = desk.chance.randint(10_000, 99_999)
    errors = [f"log store answered 403 (request {number})", f"no index named logs-{number}"]
    failing = desk.step(desk.log_call(BROKEN_REGION, desk.chance.choice(errors)))
    question = f"Any errors from {desk.service} in {BROKEN_REGION}?"
    conversation.add((question, [failing, desk.step(text="I cannot read those logs.")]))


def exit_with_an_error(conversation: Conversation) -> None:
    desk = conversation.desk
    run = desk.command(f"make integration SERVICE={desk.service}", 2, f"no rule for {desk.name()}")
    conversation.add(("Run the integration tests.", [run, desk.step(text="They did not start.")]))


def slow_down_reports(conversation: Conversation) -> None:
    question, steps = conversation.desk.report()
    steps[0].calls[0] = replace(steps[0].calls[0], seconds=conversation.desk.chance.uniform(30, 50))
    conversation.add((question, steps))


def read_a_huge_file(conversation: Conversation) -> None:
    conversation.add(conversation.desk.code(length=2500))
    conversation.add(conversation.desk.tests())


def truncate_an_answer(conversation: Conversation) -> None:
    text = f"The incident began when {conversation.desk.name()} stopped, and the first thing that"
    conversation.add(("Write the post-mortem.", [Step(text, is_truncated=True, seconds=0.5)]))


def time_out_once(conversation: Conversation) -> None:
    desk = conversation.desk
    steps = [desk.step(desk.log_call(REGIONS[0], error)) for error in ("timed out", "")]
    conversation.add((f"Anything new in {REGIONS[0]}?", [*steps, desk.step(text="Nothing new.")]))


@dataclass(frozen=True)
class Plant:
    """How to plant a problem, and how `tracetail triage` should name it."""

    apply: Callable[[Conversation], None]
    kind: str
    subject: list[str] = field(default_factory=list)
    cause: str = ""
    evidence: list[str] = field(default_factory=list)
    # Whether it strikes conversations that follow one another.
    is_burst: bool = False


def burst_of(status: int) -> Plant:
    return Plant(
        lambda each: each.refuse_first([status] * 2),
        "model-failure",
        evidence=[str(status)],
        is_burst=True,
    )


PLANTS = {
    "tools-reordered": Plant(reorder_tools, "cache-miss", cause="tools"),
    "history-rewritten": Plant(rewrite_history, "cache-miss", cause="history"),
    "cache-expired": Plant(let_cache_expire, "cache-miss", cause="expired"),
    "model-switched": Plant(switch_model, "cache-miss", cause="model"),
    "two-tool-loop": Plant(loop_over_two_tools, "loop", ["job_status", "list_workers"]),
    "one-bad-argument": Plant(
        fail_in_one_region, "tool-failure", ["fetch_logs"], evidence=[BROKEN_REGION]
    ),
    "exit-codes": Plant(exit_with_an_error, "tool-failure", ["run_command"]),
    "slow-tool": Plant(slow_down_reports, "slow-tool", ["build_report"]),
    "large-result": Plant(read_a_huge_file, "large-result", ["read_file"]),
    "truncated": Plant(truncate_an_answer, "output-truncated"),
    "burst-of-429": burst_of(429),
    # Bedrock's client names the exception, and not its status.
    "burst-of-throttling": replace(burst_of(429), evidence=[]),
    "burst-of-529": burst_of(529),
}
BLIPS: dict[str, Callable[[Conversation], None]] = {
    "a tool timed out once, and its retry succeeded": time_out_once,
    "one request got a 429, and its retry succeeded": lambda each: each.refuse_first([429]),
}
