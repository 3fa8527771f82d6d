// OpenTelemetry's Node SDK, set up from the environment alone.
import { NodeSDK } from "@opentelemetry/sdk-node";

export function startTracing(options = {}) {
  const sdk = new NodeSDK(options);
  sdk.start();
  return sdk;
}
