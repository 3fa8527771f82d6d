// LangChain's agent with a checkpointer, under OpenInference or OpenLLMetry.
import * as manager from "@langchain/core/callbacks/manager";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { MODEL, PROMPT, VARIANT, play, tools } from "./stage.mjs";
import { startTracing } from "./tracing.mjs";

const sdk = startTracing();
if (VARIANT === "openinference") {
  const { LangChainInstrumentation } = await import("@arizeai/openinference-instrumentation-langchain");
  new LangChainInstrumentation().manuallyInstrument(manager);
} else {
  const { LangChainInstrumentation } = await import("@traceloop/instrumentation-langchain");
  new LangChainInstrumentation().manuallyInstrument({ callbackManagerModule: manager });
}
const agent = createAgent({
  name: "travel_desk",
  model: new ChatOpenAI({ model: MODEL }),
  systemPrompt: PROMPT,
  checkpointer: new MemorySaver(),
  tools: tools(z).map(({ run, ...declaration }) => tool(run, declaration)),
});

await play(async (turn) => {
  const given = { messages: [{ role: "user", content: turn.question }] };
  const config = { configurable: { thread_id: turn.conversation } };
  if (turn.stream) await Array.fromAsync(await agent.stream(given, { ...config, streamMode: "messages" }));
  else await agent.invoke(given, config);
  return (await agent.graph.getState(config)).values.messages.at(-1).text;
});
await sdk.shutdown();
