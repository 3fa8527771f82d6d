// Fetches the script from the mock, and plays the user's part and the tools'. No tracing is set up here.
import { setTimeout as sleep } from "node:timers/promises";

export const { STAGE_URL: URL, STAGE_API: API, STAGE_MODEL: MODEL, STAGE_VARIANT: VARIANT } = process.env;

async function post(path, body) {
  const response = await fetch(`${URL}/stage/${path}`, { method: "POST", body: JSON.stringify(body) });
  return response.json();
}

const script = await post("script", {});
export const PROMPT = script.prompt;

/** The script's tools, with schemas from the `z` that the library under test expects. */
export function tools(z) {
  return script.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    schema: z.object(Object.fromEntries(parameters.map((key) => [key, z.string()]))),
    async run(args) {
      const outcome = await post("tool", { name, arguments: args });
      await sleep(outcome.seconds * 1000);
      if (outcome.error) throw new Error(outcome.error);
      return outcome.result;
    },
  }));
}

/** Calls `take(turn, history)` for each turn; `history` is an array that lasts for the conversation. */
export async function play(take) {
  const histories = {};
  for (const [place, turn] of script.turns.entries()) {
    await post("turn", { place });
    const answer = await take(turn, (histories[turn.conversation] ??= []));
    if (!answer.includes(turn.steps.at(-1).text)) throw new Error(`off script: ${answer}`);
  }
  // Some libraries end their last spans after they have answered.
  await sleep(500);
}
