// A Google ADK agent on Gemini.
import { z } from "zod";
import { MODEL, PROMPT, play, tools } from "./stage.mjs";
import { startTracing } from "./tracing.mjs";

const sdk = startTracing();
// It takes its tracer as it is imported.
const { FunctionTool, InMemoryRunner, LlmAgent, StreamingMode } = await import("@google/adk");
const offered = tools(z).map(({ name, description, schema, run }) => new FunctionTool({ name, description, parameters: schema, execute: run }));
const agent = new LlmAgent({ name: "travel_desk", model: MODEL, instruction: PROMPT, tools: offered });
const runner = new InMemoryRunner({ agent, appName: "travel" });

await play(async (turn) => {
  const session = { userId: "traveller", sessionId: turn.conversation };
  if (turn.number === 0) await runner.sessionService.createSession({ appName: "travel", ...session });
  const newMessage = { role: "user", parts: [{ text: turn.question }] };
  const runConfig = { streamingMode: turn.stream ? StreamingMode.SSE : StreamingMode.NONE };
  const events = await Array.fromAsync(runner.runAsync({ ...session, newMessage, runConfig }));
  return events.flatMap((event) => event.content?.parts ?? []).map((part) => part.text ?? "").join("");
});
await sdk.shutdown();
