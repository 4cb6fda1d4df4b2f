"""Classic environments for the tests. `kind` picks one; a task's question says how it misbehaves."""

import os
import time

import verifiers as vf
from datasets import Dataset


def said(completion):
    return [message.content or "" for message in completion if message.role == "assistant"]


class Guessing(vf.MultiTurnEnv):
    async def env_response(self, messages, state, **kwargs):
        guess, secret = int(said(messages)[-1].split()[-1]), state["info"]["secret"]
        if guess == secret:
            state["final_env_response"] = [vf.UserMessage(content="Right")]
            return state["final_env_response"]
        return [vf.UserMessage(content="Higher" if guess < secret else "Lower")]


def found(completion, info):
    return float(said(completion)[-1].endswith(f" {info['secret']}"))


def quick(completion):
    return 1 / len(said(completion))


def polite(completion):
    return float(said(completion)[0].startswith("I say"))


def guessing():
    rows = [{"question": "Guess my number.", "info": {"secret": secret}} for secret in (1, 3, 9)]
    rubric = vf.Rubric(funcs=[found, quick, polite], weights=[2.0, 1.0, 0.5])
    return Guessing(dataset=Dataset.from_list(rows), rubric=rubric, max_turns=4, sampling_args={"stop": ["END"]})


def double(number: int) -> str:
    """Doubles a number.

    Args:
        number: The number.
    """
    return str(2 * number)


def tools():
    def exact(completion, answer):
        return float(said(completion)[-1] == str(answer))

    dataset = Dataset.from_list([{"question": "Double 21.", "answer": 42.0}])
    return vf.ToolEnv(dataset=dataset, tools=[double], rubric=vf.Rubric(funcs=[exact], weights=[5.0]), max_turns=3)


class Faulty(vf.SingleTurnEnv):
    async def setup_state(self, state):
        question = state["prompt"][-1].content
        if question == "error":
            raise vf.InfraError("the sandbox is gone")
        if question == "die":
            os._exit(1)
        if question == "stall":
            time.sleep(600)
        return state


def faulty():
    async def fragile(prompt, completion, judge, state):
        question = prompt[-1].content
        if question == "judge":
            return float(await judge(prompt, completion, "", state) == "yes")
        if question == "aside":
            await state["client"].get_response([vf.UserMessage(content="An aside")], state["model"], {})
        if question == "throw":
            raise KeyError("gold")
        return {"nan": float("nan"), "none": None, "pid": os.getpid()}.get(question, float(bool(said(completion)[-1])))

    rubric = vf.JudgeRubric()
    rubric.add_reward_func(fragile)
    return Faulty(eval_dataset=Dataset.from_list([{"question": "fine"}]), rubric=rubric, system_prompt="Be brief.")


def grouped():
    def lengths(completions) -> list[float]:
        return [float(len(said(completion)[-1])) for completion in completions]

    return vf.SingleTurnEnv(dataset=Dataset.from_list([{"question": "Hi"}]), rubric=vf.Rubric(funcs=[lengths]))


def mixed():
    return vf.EnvGroup([tools(), grouped()])


def load_environment(kind="guessing"):
    return {"guessing": guessing, "faulty": faulty, "mixed": mixed}[kind]()
