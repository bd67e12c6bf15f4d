// An agent on the official SDK, with a scripted model. Usage: node agent.mjs TOOL_URL ANSWER
// It never records what the tool returned, so the evidence is in the tool's own spans alone.
import { context, propagation, SpanKind, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const [toolUrl, answer] = process.argv.slice(2);
const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "node-agent" }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
const tracer = trace.getTracer("node-agent");
const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

await tracer.startActiveSpan("invoke_agent support", async (agent) => {
  agent.setAttributes({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "support",
    "gen_ai.input.messages": messages("user", "退款期限是多久？"),
  });
  await tracer.startActiveSpan("GET", { kind: SpanKind.CLIENT }, async (request) => {
    const headers = {};
    propagation.inject(context.active(), headers);
    await (await fetch(toolUrl, { headers })).text();
    request.end();
  });
  await new Promise((resolve) => setTimeout(resolve, 50)); // the model writes
  agent.setAttribute("gen_ai.output.messages", messages("assistant", answer));
  agent.end();
  console.log(agent.spanContext().traceId);
});
await provider.shutdown();
