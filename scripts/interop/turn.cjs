// One agent turn, a log record and a metric, with the SDK set up from the environment alone.
const { logs, metrics, trace } = require("@opentelemetry/api");
const { NodeSDK } = require("@opentelemetry/sdk-node");

const sdk = new NodeSDK();
sdk.start();
const tracer = trace.getTracer("interop");

function usage(operation, tokensIn, tokensOut) {
  return {
    "gen_ai.operation.name": operation,
    "gen_ai.usage.input_tokens": tokensIn,
    "gen_ai.usage.output_tokens": tokensOut,
  };
}

function chat(tokensIn, tokensOut) {
  const attributes = { ...usage("chat", tokensIn, tokensOut), "gen_ai.request.model": "gpt-4o" };
  tracer.startActiveSpan("chat gpt-4o", { attributes }, (span) => {
    logs.getLogger("interop").emit({ eventName: "gen_ai.user.message", body: { content: "Weather in Zürich?\n" } });
    span.end();
  });
}

const agent = { ...usage("invoke_agent", 300, 50), "gen_ai.conversation.id": "trip-1" };
const tool = {
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.name": "weather",
  "gen_ai.tool.call.id": "call_1",
};
tracer.startActiveSpan("invoke_agent planner", { attributes: agent }, (span) => {
  chat(100, 20);
  tracer.startSpan("execute_tool weather", { attributes: tool }).end();
  chat(200, 30);
  span.end();
});
metrics.getMeter("interop").createCounter("turns").add(1);
sdk.shutdown();
