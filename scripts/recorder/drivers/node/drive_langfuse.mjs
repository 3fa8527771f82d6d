// Langfuse's OpenAI wrapper and observations, exported by the global tracer provider.
import { observeOpenAI } from "@langfuse/openai";
import { propagateAttributes, startActiveObservation } from "@langfuse/tracing";
import OpenAI from "openai";
import { z } from "zod";
import { MODEL, PROMPT, play, tools } from "./stage.mjs";
import { startTracing } from "./tracing.mjs";

const sdk = startTracing();
const client = observeOpenAI(new OpenAI());
const offered = tools(z);
const declarations = offered.map(({ name, description, schema }) => ({
  type: "function",
  function: { name, description, parameters: z.toJSONSchema(schema) },
}));

function observed(asType, name, input, work) {
  const body = async (observation) => {
    observation.update({ input });
    const output = await work();
    observation.update({ output });
    return output;
  };
  return startActiveObservation(name, body, { asType });
}

async function request(history, stream) {
  const options = { model: MODEL, messages: [{ role: "system", content: PROMPT }, ...history], tools: declarations };
  if (!stream) return (await client.chat.completions.create(options)).choices[0].message;
  const chunks = await client.chat.completions.create({ ...options, stream, stream_options: { include_usage: true } });
  // The mock sends each call in one piece.
  const deltas = (await Array.fromAsync(chunks)).flatMap((chunk) => chunk.choices.map((choice) => choice.delta));
  const calls = deltas.flatMap((delta) => delta.tool_calls ?? []);
  const content = deltas.map((delta) => delta.content ?? "").join("");
  return calls.length ? { role: "assistant", tool_calls: calls } : { role: "assistant", content };
}

async function runCall({ id, function: { name, arguments: json } }) {
  const input = JSON.parse(json);
  const run = () => offered.find((tool) => tool.name === name).run(input);
  const content = await observed("tool", name, input, run).catch((error) => `Error: ${error.message}`);
  return { role: "tool", tool_call_id: id, content };
}

async function loop(turn, history) {
  history.push({ role: "user", content: turn.question });
  for (;;) {
    const message = await request(history, turn.stream);
    history.push(message);
    if (!message.tool_calls) return message.content;
    history.push(...(await Promise.all(message.tool_calls.map(runCall))));
  }
}

await play((turn, history) =>
  observed("agent", "travel_desk", turn.question, () => propagateAttributes({ sessionId: turn.conversation }, () => loop(turn, history))),
);
await sdk.shutdown();
