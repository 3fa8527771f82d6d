"""DSPy's ReAct. Nothing is streamed."""

import dspy
from sessions import session
from stage import MODEL, Turn, play
from tools import FUNCTIONS

dspy.configure(lm=dspy.LM(f"openai/{MODEL}", cache=False), adapter=dspy.ChatAdapter())
agent = dspy.ReAct("question -> answer", tools=FUNCTIONS)


def take(turn: Turn) -> object:
    with session(turn):
        return agent(question=turn.question).answer


play(take)
