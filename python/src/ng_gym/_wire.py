"""Trainers' completions as the Responses API spells them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]
#: Text, or the chat messages that followed the prompt.
Completion = str | Sequence[Mapping[str, Any]]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)


def response_of(completion: Completion) -> Json:
    messages = [{"role": "assistant", "content": completion}] if isinstance(completion, str) else completion
    output: list[Json] = []
    # Chat templates leave ids out, and answer the calls in order.
    unanswered: list[str] = []
    for index, message in enumerate(messages):
        role, text, calls = message["role"], _text(message.get("content")), message.get("tool_calls") or []
        if role == "tool":
            call_id = message.get("tool_call_id") or (unanswered.pop(0) if unanswered else "")
            output.append({"type": "function_call_output", "call_id": call_id, "output": text})
        elif role != "assistant":
            output.append({"type": "message", "role": "user", "content": text})
        elif text or not calls:
            parts = [{"type": "output_text", "text": text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_{index}", "role": role, "content": parts})
        for place, call in enumerate(calls):
            name, given = call["function"]["name"], call["function"].get("arguments", {})
            unanswered.append(call.get("id") or f"call_{index}_{place}")
            arguments = given if isinstance(given, str) else json.dumps(given)
            output.append({"type": "function_call", "call_id": unanswered[-1], "name": name, "arguments": arguments})
    fixed: Json = {"created_at": 0, "model": "policy", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {"id": "resp_trainer", "object": "response", **fixed, "output": output}
