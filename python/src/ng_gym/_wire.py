"""Trainers' completions as the Responses API spells them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]
#: Text, the chat messages that followed the prompt, a Response or a chat completion.
Completion = str | Sequence[Mapping[str, Any]] | Mapping[str, Any]

_FIXED: Json = {
    "id": "resp_trainer",
    "object": "response",
    "created_at": 0,
    "model": "policy",
    "parallel_tool_calls": True,
    "tool_choice": "auto",
    "tools": [],
}
_CUT_OFF: Json = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)


def _messages_in(completion: Any) -> Sequence[Mapping[str, Any]]:
    if isinstance(completion, str):
        return [{"role": "assistant", "content": completion}]
    if isinstance(completion, Mapping):
        completion = [completion["choices"][0]["message"] if completion.get("choices") else completion]
    if isinstance(completion, Sequence) and all(isinstance(each, Mapping) and "role" in each for each in completion):
        return completion
    raise TypeError("a completion must be text, chat messages with a role, a Response or a chat completion")


def response_of(completion: Completion) -> Json:
    # The objects of OpenAI's SDK, and of NeMo Gym.
    given: Any = completion.model_dump(mode="json") if hasattr(completion, "model_dump") else completion
    if isinstance(given, Mapping) and "output" in given:
        return {**_FIXED, **given}
    messages = _messages_in(given)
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
            name, passed = call["function"]["name"], call["function"].get("arguments", {})
            unanswered.append(call.get("id") or f"call_{index}_{place}")
            arguments = passed if isinstance(passed, str) else json.dumps(passed)
            output.append({"type": "function_call", "call_id": unanswered[-1], "name": name, "arguments": arguments})
    choices = given.get("choices") if isinstance(given, Mapping) else None
    cut_off = _CUT_OFF if choices and choices[0].get("finish_reason") == "length" else {}
    return {**_FIXED, **cut_off, "output": output}
