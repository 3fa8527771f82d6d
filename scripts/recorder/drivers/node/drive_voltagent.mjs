// A VoltAgent agent, with an OTLP exporter among its span processors.
import { createOpenAI } from "@ai-sdk/openai";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Agent, VoltAgentObservability, createTool } from "@voltagent/core";
import { z } from "zod";
import { MODEL, PROMPT, play, tools } from "./stage.mjs";

const observability = new VoltAgentObservability({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const offered = tools(z).map(({ name, description, schema, run }) => createTool({ name, description, parameters: schema, execute: run }));
const agent = new Agent({ name: "travel_desk", instructions: PROMPT, model: createOpenAI().chat(MODEL), tools: offered, observability });

await play(async (turn) => {
  const options = { userId: "traveller", conversationId: turn.conversation };
  const result = await agent[turn.stream ? "streamText" : "generateText"](turn.question, options);
  if (turn.stream) await Array.fromAsync(result.fullStream);
  return result.text;
});
await observability.shutdown();
process.exit();
