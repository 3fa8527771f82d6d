// Vercel AI SDK. Up to version 6 telemetry is built in; from 7 on it is an integration.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { API, MODEL, PROMPT, URL, VARIANT, play, tools } from "./stage.mjs";
import { startTracing } from "./tracing.mjs";

const sdk = startTracing();
let conversation;
if (VARIANT === "integration") {
  const [{ registerTelemetry }, { OpenTelemetry }] = await Promise.all([import("ai"), import("@ai-sdk/otel")]);
  registerTelemetry(new OpenTelemetry({ enrichSpan: () => ({ "gen_ai.conversation.id": conversation }) }));
}
const provider = (API === "gemini" ? createGoogleGenerativeAI : createAnthropic)({ baseURL: `${URL}/v1`, apiKey: "mock" });
const offered = Object.fromEntries(
  tools(z).map(({ name, description, schema, run }) => [name, tool({ description, inputSchema: schema, execute: run })]),
);

await play(async (turn, history) => {
  conversation = turn.conversation;
  history.push({ role: "user", content: turn.question });
  const result = await (turn.stream ? streamText : generateText)({
    model: provider(MODEL),
    system: PROMPT,
    messages: [...history],
    tools: offered,
    stopWhen: stepCountIs(5),
    experimental_telemetry: { isEnabled: true, functionId: "travel_desk", metadata: { sessionId: turn.conversation } },
  });
  const text = await result.text;
  history.push(...(await result.response).messages);
  return text;
});
await sdk.shutdown();
