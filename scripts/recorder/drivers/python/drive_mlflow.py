"""A provider's SDK under MLflow's autolog and decorators."""

import loops
import mlflow
from stage import API, Turn, play
from tools import decorated

(mlflow.anthropic if API == "anthropic" else mlflow.openai).autolog()
client, runner = loops.connect(), decorated(mlflow.trace(span_type="TOOL"))


def take(turn: Turn) -> object:
    @mlflow.trace(span_type="AGENT")
    def travel_desk(question: str) -> str:
        mlflow.update_current_trace(session_id=turn.conversation)
        return loops.take(client, runner, turn)

    return travel_desk(turn.question)


play(take)
