"""Takes the place of vLLM's model, so that its server, scheduler and parsers run with no GPU.

The last message that has `SAY ...` on a line gives the replies, as a JSON list with one for each turn after it.
Each prompt and reply is appended to the file that SCRIPTED_LOG names, as the engine saw it.
"""

import json
import os
import re
from concurrent.futures import Future

import numpy as np
from transformers import AutoTokenizer
from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import LogprobsLists, ModelRunnerOutput

ANSWERS = {
    "get_supported_tasks": [("generate",)],
    "get_kv_cache_layer_configs": [{}],
    "get_supported_kv_cache_layouts": [["LBNHC"]],
    "compile_or_warm_up_model": [],
}


class ScriptedExecutor(Executor):
    def _init_executor(self):
        self.tokenizer = AutoTokenizer.from_pretrained(self.model_config.tokenizer)
        self.replies = {}

    def check_health(self):
        pass

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        return ANSWERS.get(method, [None])

    def reply_to(self, prompt):
        text = self.tokenizer.decode(prompt)
        script = [*re.finditer(r"^SAY (\[.*\])", text, re.MULTILINE)]
        replies = json.loads(script[-1][1]) if script else ["Hello."]
        turn = text[script[-1].end() :].count("<|im_start|>assistant") - 1 if script else 0
        # A token for each character, which no tokenizer would choose, so text that is tokenized again shows.
        pieces = re.findall(r"</?think>|</?tool_call>|.", replies[min(turn, len(replies) - 1)], re.DOTALL)
        ids = [*(token for piece in pieces for token in self.tokenizer.encode(piece)), self.tokenizer.eos_token_id]
        with open(os.environ["SCRIPTED_LOG"], "a") as log:
            log.write(json.dumps({"prompt": prompt, "ids": ids, "logprobs": [-each / 1024 for each in ids]}) + "\n")
        return iter(ids)

    def execute_model(self, scheduler_output, non_block=False):
        for request in scheduler_output.scheduled_new_reqs:
            self.replies[request.req_id] = self.reply_to(list(request.prompt_token_ids))
        requests = list(scheduler_output.num_scheduled_tokens)
        ids = np.array([[next(self.replies[each])] for each in requests], dtype=np.int32).reshape(-1, 1)
        # The sampled token, and then the likeliest, which is the same.
        listed = ids.repeat(2, axis=1)
        logprobs = LogprobsLists(listed, -listed.astype(np.float32) / 1024, np.ones(len(requests), dtype=np.int32))
        future = Future()
        future.set_result(ModelRunnerOutput(req_ids=requests, sampled_token_ids=ids.tolist(), logprobs=logprobs))
        return future
