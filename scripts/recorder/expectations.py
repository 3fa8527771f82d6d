"""Makes a recording's expect.json: its truth, less what its spans cannot give."""

from mock.exchange import Json
from setups import Limits
from travel import LANDMARKS

SHAPE = ["conversations", "turns", "tool_calls", "tool_attempts", "failures"]
BILL = ["llm_calls", "input_tokens", "output_tokens", "cached_tokens", "cost_usd"]


def expectation(truth: Json, limits: Limits, spans: str) -> Json:
    unknown = {*limits.absent, *limits.partial, *(["cost_usd"] if limits.partial else [])}
    wanted = {key: truth[key] for key in SHAPE + BILL} | {"quarantined": 0}
    totals = {key: value for key, value in wanted.items() if key not in unknown}
    for key in totals.keys() & {"tool_calls", "tool_attempts"}:
        totals[key] += limits.own_calls * truth["turns"]
    case: Json = {"files": ["spans.jsonl.zst"], "totals": totals}
    if limits.partial:
        case["bill"] = {key: truth[key] for key in limits.partial}
    elif {"input_tokens", "output_tokens"} <= totals.keys():
        totals["is_lower_bound"] = False
    if limits.has_text:
        case["show_contains"] = [words for words in LANDMARKS if words in spans]
    return case | {"lacks": ["orphan"]} | ({"why": limits.why} if limits.why else {})
