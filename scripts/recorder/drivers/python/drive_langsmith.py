"""LangSmith's OpenAI wrapper and decorators."""

import loops
from langsmith import traceable
from langsmith.wrappers import wrap_openai
from stage import Turn, let_exporters_finish, play
from tools import decorated

client, runner = wrap_openai(loops.connect()), decorated(traceable(run_type="tool"))


def take(turn: Turn) -> object:
    @traceable(metadata={"thread_id": turn.conversation})
    def travel_desk(question: str) -> str:
        return loops.take(client, runner, turn)

    return travel_desk(turn.question)


play(take)
let_exporters_finish()
