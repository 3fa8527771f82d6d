"""Sums the mock's ledger into what was really done and billed."""

from mock.exchange import Json

TOKENS = [
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "reasoning_tokens",
]
# The vendors' list prices, in dollars for a million tokens: input, cache read, cache write, output.
PRICES = {
    "gpt-4.1-mini": (0.4, 0.1, 0, 1.6),
    "gpt-4.1": (2, 0.5, 0, 8),
    "gpt-5-mini": (0.25, 0.025, 0, 2),
    "claude-sonnet-4-5": (3, 0.3, 3.75, 15),
    "claude-haiku-4-5": (1, 0.1, 1.25, 5),
    "gemini-2.5-flash": (0.3, 0.03, 0, 2.5),
}


def cost(request: Json) -> float:
    rates = next(rates for model, rates in PRICES.items() if model in request["model"])
    read, written = request["cached_tokens"], request["cache_write_tokens"]
    counts = request["input_tokens"] - read - written, read, written, request["output_tokens"]
    return float(sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6)


def events(ledger: list[Json], kind: str) -> list[Json]:
    return [row for row in ledger if row["event"] == kind]


def totals(ledger: list[Json]) -> Json:
    turns, calls, requests = (events(ledger, kind) for kind in ("turn", "tool_call", "llm_call"))
    return {
        "conversations": len({turn["conversation_id"] for turn in turns}),
        "turns": len(turns),
        "tool_calls": len(calls),
        "tool_attempts": len(calls),
        "failures": sum(call["failed"] for call in calls),
        "llm_calls": len(requests) + len(events(ledger, "refusal")),
        **{key: sum(request[key] for request in requests) for key in TOKENS},
        "cost_usd": round(sum(map(cost, requests)), 9),
    }


def requests(ledger: list[Json]) -> list[Json]:
    return [{key: row[key] for key in row if key != "event"} for row in events(ledger, "llm_call")]
