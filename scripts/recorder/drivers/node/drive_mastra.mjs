// A Mastra agent with Mastra's OpenTelemetry exporter.
import { createOpenAI } from "@ai-sdk/openai";
import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { createTool } from "@mastra/core/tools";
import { Observability } from "@mastra/observability";
import { OtelExporter } from "@mastra/otel-exporter";
import { z } from "zod";
import { MODEL, PROMPT, play, tools } from "./stage.mjs";

const offered = Object.fromEntries(
  tools(z).map(({ name, description, schema, run }) => [name, createTool({ id: name, description, inputSchema: schema, execute: run })]),
);
const desk = new Agent({ id: "travel_desk", name: "travel_desk", instructions: PROMPT, model: createOpenAI()(MODEL), tools: offered });
const custom = { endpoint: process.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, protocol: "http/protobuf" };
const otel = { serviceName: "travel-desk", exporters: [new OtelExporter({ provider: { custom } })] };
const mastra = new Mastra({ agents: { desk }, observability: new Observability({ configs: { otel } }) });

await play(async (turn, history) => {
  history.push({ role: "user", content: turn.question });
  const options = { memory: { thread: turn.conversation, resource: "traveller" } };
  const result = await mastra.getAgent("desk")[turn.stream ? "stream" : "generate"]([...history], options);
  const text = await result.text;
  history.push({ role: "assistant", content: text });
  return text;
});
await mastra.shutdown();
