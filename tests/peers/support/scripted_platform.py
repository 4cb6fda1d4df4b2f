"""A vLLM platform plugin that asks for no kernel, since the wheel on PyPI has only those of CUDA."""

from vllm.platforms.cpu import CpuPlatform


class ScriptedPlatform(CpuPlatform):
    @classmethod
    def check_and_update_config(cls, vllm_config):
        vllm_config.scheduler_config.async_scheduling = False

    @classmethod
    def import_kernels(cls):
        pass


def register():
    return "scripted_platform.ScriptedPlatform"
