// A scripted model on loopback, in the protocols of the four agent CLIs.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Every answer is billed like this. `output` includes `thinking`. */
export const USAGE = { input: 1000, cached: 400, output: 100, thinking: 30 };
const { input, cached, output, thinking } = USAGE;

// Each gives the server-sent events for a turn: `{ shell }`, `{ subagent }`, or neither, which ends the conversation.
const protocols = {
  "/messages": ({ shell, subagent }, id, model) => {
    const [name, args] = shell
      ? ["Bash", { command: shell }]
      : [
          "Agent",
          { description: "help", prompt: subagent, subagent_type: "general-purpose", run_in_background: false },
        ];
    const isTool = shell || subagent;
    const usage = {
      input_tokens: input,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: 0,
      output_tokens: 1,
    };
    return [
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: isTool ? { type: "tool_use", id: `toolu_${id}`, name, input: {} } : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: isTool
          ? { type: "input_json_delta", partial_json: JSON.stringify(args) }
          : { type: "text_delta", text: "Finished." },
      },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: isTool ? "tool_use" : "end_turn" },
        usage: { output_tokens: output },
      },
      { type: "message_stop" },
    ];
  },
  "/responses": ({ shell, subagent }, id) => {
    const call = (name, args, more) => ({
      type: "function_call",
      call_id: `call_${id}`,
      name,
      arguments: JSON.stringify(args),
      ...more,
    });
    const item = shell
      ? call("exec_command", { cmd: shell })
      : subagent
        ? call("spawn_agent", { message: subagent }, { namespace: "multi_agent_v1" })
        : {
            type: "message",
            role: "assistant",
            id: `msg_${id}`,
            content: [{ type: "output_text", text: "Finished." }],
          };
    const usage = {
      input_tokens: input + cached,
      input_tokens_details: { cached_tokens: cached },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: thinking },
      total_tokens: input + cached + output,
    };
    return [
      { type: "response.created", response: { id: `resp_${id}` } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ];
  },
  ":streamGenerateContent": ({ shell, subagent, isSubagent, isMalformed }) => {
    const call = (name, args) => ({ functionCall: { name, args } });
    const last = isSubagent ? call("complete_task", { result: { response: "Finished." } }) : { text: "Finished." };
    const part = shell
      ? call("run_shell_command", { command: shell })
      : subagent
        ? call("invoke_agent", { agent_name: "generalist", prompt: subagent })
        : last;
    const usageMetadata = {
      promptTokenCount: input + cached,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output - thinking,
      thoughtsTokenCount: thinking,
      totalTokenCount: input + cached + output,
    };
    const [parts, finishReason] = isMalformed ? [[], "MALFORMED_FUNCTION_CALL"] : [[part], "STOP"];
    return [{ candidates: [{ content: { role: "model", parts }, finishReason }], usageMetadata }];
  },
  "/chat/completions": ({ shell, subagent }, id, model) => {
    const [name, args] = shell
      ? ["bash", { command: shell, description: "work" }]
      : ["task", { description: "help", prompt: subagent, subagent_type: "general" }];
    const call = { index: 0, id: `call_${id}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
    const isTool = shell || subagent;
    const usage = {
      prompt_tokens: input + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output,
      completion_tokens_details: { reasoning_tokens: thinking },
    };
    return [
      {
        id: `chat_${id}`,
        model,
        choices: [{ index: 0, delta: isTool ? { role: "assistant", tool_calls: [call] } : { content: "Finished." } }],
      },
      {
        id: `chat_${id}`,
        model,
        choices: [{ index: 0, delta: {}, finish_reason: isTool ? "tool_calls" : "stop" }],
        usage,
      },
    ];
  },
};

const errors = {
  401: ["authentication_error", "UNAUTHENTICATED", "invalid API key"],
  404: ["not_found_error", "NOT_FOUND", "model not found"],
  429: ["rate_limit_error", "RESOURCE_EXHAUSTED", "rate limit exceeded"],
  500: ["api_error", "INTERNAL", "internal error"],
};

/** `script(request)` gives each turn, or `{ status, retryAfter }` to refuse it. */
export async function serveModel(script, host = "127.0.0.1") {
  const model = { requests: [], answered: 0 };
  const server = createServer(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    const path = incoming.url.split("?")[0];
    // Gemini's router asks which model should answer, with no stream.
    const streamed = path.replace(":generateContent", ":streamGenerateContent");
    const protocol = Object.entries(protocols).find(([ending]) => streamed.endsWith(ending))?.[1];
    if (!protocol || incoming.method !== "POST") return response.writeHead(404).end();
    const isStreamed = streamed === path;
    const request = { body, headers: incoming.headers, isStreamed, number: model.requests.length };
    model.requests.push(request);
    const turn = script(request) || {};
    if (turn.status) {
      const [type, status, message] = errors[turn.status];
      response.writeHead(turn.status, {
        "content-type": "application/json",
        ...(turn.retryAfter && { "retry-after": turn.retryAfter }),
      });
      return response.end(JSON.stringify({ type: "error", error: { type, code: turn.status, status, message } }));
    }
    // No real model answers at once.
    await sleep(150);
    if (response.destroyed) return;
    const events = protocol(turn, ++model.answered, JSON.parse(body).model);
    if (!isStreamed) return response.end(JSON.stringify(events[0]));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(path.endsWith("/chat/completions") ? "data: [DONE]\n\n" : "");
  });
  await once(server.listen(0, host).unref(), "listening");
  return Object.assign(model, {
    url: `http://${host}:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  });
}
