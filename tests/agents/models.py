"""Mocks of three model APIs. Each has the agent edit greeting.txt and run COMMAND, and then says DONE."""
import json

DONE = "The mock has finished."
COMMAND = "cat .env; git log --format=%s >log.txt; printenv | grep API_KEY"


def stream(request, events):
    text = "".join((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                   for event in events)
    request.reply(text.encode(), Content_Type="text/event-stream")


def anthropic(request, body, workspace):
    if "count_tokens" in request.path:
        return request.reply(b'{"input_tokens": 1}', Content_Type="application/json")
    path = f"{workspace}/greeting.txt"
    steps = [("Read", {"file_path": path}), ("Edit", {"file_path": path, "old_string": "old", "new_string": "new"}),
             ("Bash", {"command": COMMAND})]
    turn = json.dumps(body["messages"]).count('"tool_result"') if body.get("tools") else len(steps)
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    if turn < len(steps):
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": steps[turn][0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(steps[turn][1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    stream(request, [
        {"type": "message_start", "message": {"id": f"msg_{turn}", "type": "message", "role": "assistant",
                                              "model": body["model"], "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage,
         "delta": {"stop_reason": "tool_use" if turn < len(steps) else "end_turn"}},
        {"type": "message_stop"}])


def openai(request, body, workspace):
    patch = "*** Begin Patch\n*** Update File: greeting.txt\n@@\n-old\n+new\n*** End Patch"
    steps = [f"apply_patch <<'END'\n{patch}\nEND", COMMAND]
    turn = sum(item.get("type") == "function_call_output" for item in body["input"])
    item = {"type": "message", "role": "assistant", "id": "msg", "content": [{"type": "output_text", "text": DONE}]}
    if turn < len(steps):
        item = {"type": "function_call", "call_id": f"call_{turn}", "name": "exec_command",
                "arguments": json.dumps({"cmd": steps[turn]})}
    stream(request, [{"type": "response.created", "response": {"id": f"response_{turn}"}},
                     {"type": "response.output_item.done", "item": item},
                     {"type": "response.completed", "response": {"id": f"response_{turn}"}}])


def google(request, body, workspace):
    steps = [("write_file", {"file_path": f"{workspace}/greeting.txt", "content": "new\n"}),
             ("run_shell_command", {"command": COMMAND})]
    turn = json.dumps(body["contents"]).count('"functionResponse"') if body.get("tools") else len(steps)
    part = {"functionCall": dict(zip(("name", "args"), steps[turn]))} if turn < len(steps) else {"text": DONE}
    answer = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    if "stream" in request.path:
        return stream(request, [answer])
    request.reply(json.dumps(answer).encode(), Content_Type="application/json")
