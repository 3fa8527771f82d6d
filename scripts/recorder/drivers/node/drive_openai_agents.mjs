// The OpenAI Agents SDK under OpenInference, which replaces the exporter to OpenAI.
import { OpenAIAgentsInstrumentation } from "@arizeai/openinference-instrumentation-openai-agents";
import * as agents from "@openai/agents";
import { z } from "zod";
import { MODEL, PROMPT, play, tools } from "./stage.mjs";
import { startTracing } from "./tracing.mjs";

const sdk = startTracing();
new OpenAIAgentsInstrumentation().manuallyInstrument(agents);
const offered = tools(z).map(({ name, description, schema, run }) => agents.tool({ name, description, parameters: schema, execute: run }));
const agent = new agents.Agent({ name: "travel_desk", instructions: PROMPT, model: MODEL, tools: offered });

await play(async (turn, history) => {
  const runner = new agents.Runner({ workflowName: "Travel desk", groupId: turn.conversation });
  const result = await runner.run(agent, [...history, agents.user(turn.question)], { stream: turn.stream });
  if (turn.stream) {
    await Array.fromAsync(result);
    await result.completed;
  }
  history.splice(0, Infinity, ...result.history);
  return result.finalOutput;
});
await sdk.shutdown();
