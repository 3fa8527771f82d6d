// A Genkit flow for each turn, with Genkit's own tracing.
import { googleAI } from "@genkit-ai/google-genai";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { genkit, z } from "genkit";
import { enableTelemetry, flushTracing } from "genkit/tracing";
import { MODEL, PROMPT, URL, play, tools } from "./stage.mjs";

await enableTelemetry({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())], autoDetectResources: false });
const ai = genkit({ plugins: [googleAI({ baseUrl: URL })] });
// An error that leaves a tool ends the whole flow, so the tool hands it to the model.
const offered = tools(z).map(({ name, description, schema, run }) =>
  ai.defineTool({ name, description, inputSchema: schema }, (args) => run(args).catch((error) => `Error: ${error.message}`)),
);

let current;
const flow = ai.defineFlow("travel_desk", async (prompt) => {
  const { turn, history } = current;
  const options = { model: googleAI.model(MODEL), system: PROMPT, messages: [...history], prompt, tools: offered };
  const response = await (turn.stream ? ai.generateStream(options).response : ai.generate(options));
  history.splice(0, Infinity, ...response.messages.filter((message) => message.role !== "system"));
  return response.text;
});

await play((turn, history) => {
  current = { turn, history };
  return flow(turn.question);
});
await flushTracing();
