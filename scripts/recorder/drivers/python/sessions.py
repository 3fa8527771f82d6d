"""Names a turn's conversation to OpenInference, for drivers that other tracers share."""

from contextlib import AbstractContextManager, nullcontext

from stage import VARIANT, Turn


def session(turn: Turn) -> AbstractContextManager[object]:
    """Does nothing if the variant names another tracer."""
    if VARIANT:
        return nullcontext()
    from openinference.instrumentation import using_session

    context: AbstractContextManager[object] = using_session(turn.conversation)
    return context
