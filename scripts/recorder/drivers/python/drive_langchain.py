"""LangChain's agent with a checkpointer. The variant names a tracer that needs a call."""

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.tracers.langchain import wait_for_all_tracers
from langgraph.checkpoint.memory import InMemorySaver
from stage import API, MODEL, PROMPT, VARIANT, Json, Turn, let_exporters_finish, play
from tools import FUNCTIONS

callbacks = []
if VARIANT == "langfuse":
    from langfuse.langchain import CallbackHandler

    callbacks.append(CallbackHandler())
elif VARIANT == "mlflow":
    import mlflow

    mlflow.langchain.autolog()
elif VARIANT == "openlit":
    import start_openlit  # noqa: F401
elif VARIANT == "traceai":
    from opentelemetry import trace
    from traceai_langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument(tracer_provider=trace.get_tracer_provider())

if API == "gemini":
    model = init_chat_model(MODEL, model_provider="google_genai")
else:
    model = init_chat_model(MODEL, stream_usage=True)
agent = create_agent(
    model,
    FUNCTIONS,
    system_prompt=PROMPT,
    name="travel_desk",
    checkpointer=InMemorySaver(),
    # Hands a tool's error to the model.
    middleware=[ToolRetryMiddleware(max_retries=0)],
)


def take(turn: Turn) -> object:
    config: Json = {"configurable": {"thread_id": turn.conversation}, "callbacks": callbacks}
    if VARIANT == "langfuse":
        config["metadata"] = {"langfuse_session_id": turn.conversation}
    given = {"messages": [{"role": "user", "content": turn.question}]}
    if turn.stream:
        chunks = agent.stream(given, config, stream_mode="messages")
        return "".join(message.text for message, _ in chunks if message.type != "tool")
    return agent.invoke(given, config)["messages"][-1].text


play(take)
wait_for_all_tracers()
let_exporters_finish()
