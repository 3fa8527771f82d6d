"""DSPy's ReAct under OpenInference. Nothing is streamed."""

import dspy
from openinference.instrumentation import using_session
from stage import MODEL, Turn, play
from tools import FUNCTIONS

dspy.configure(lm=dspy.LM(f"openai/{MODEL}", cache=False), adapter=dspy.ChatAdapter())
agent = dspy.ReAct("question -> answer", tools=FUNCTIONS)


def take(turn: Turn) -> object:
    with using_session(turn.conversation):
        return agent(question=turn.question).answer


play(take)
