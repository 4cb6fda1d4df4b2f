"""An endless v1 taskset for the tests."""

import itertools

import verifiers.v1 as vf

__all__ = ["EchoTaskset"]


class EchoData(vf.TaskData):
    word: str


class EchoConfig(vf.TasksetConfig):
    words: tuple[str, ...] = ("fig",)


class EchoTask(vf.Task[EchoData]):
    @vf.reward(weight=3.0)
    async def echoed(self, trace: vf.Trace) -> float:
        if self.data.word == "throw":
            raise KeyError("gold")
        return float(self.data.word in trace.last_reply)

    @vf.reward(weight=1.0)
    async def short(self, trace: vf.Trace) -> float:
        return 1 / len(trace.last_reply.split())


class EchoTaskset(vf.Taskset[EchoTask, EchoConfig]):
    INFINITE = True

    def load(self):
        for word in itertools.cycle(self.config.words):
            yield EchoTask(EchoData(prompt=f"Say {word}.", word=word), self.config.task)
