"""Compiles a cohort's programs for an H100 on a machine that has no card. Nothing that is compiled can be run."""

import re
from functools import cache
from typing import NamedTuple

import jax
from jax.experimental import topologies

from rl_regimes.baselines.common.programs import Programs

MEMORY_BYTES = 81_559 * 2**20
"""As nvidia-smi gives it for an H100 80GB HBM3."""
TARGET = f"""
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info {{ major: 9 minor: 10 }}
gpu_device_info {{
  cuda_compute_capability {{ major: 9 }}
  device_memory_size: {MEMORY_BYTES}
  memory_bandwidth: 3352320000000
  l2_cache_size: 52428800
  clock_rate_ghz: 1.98
  core_count: 132
  fpus_per_core: 128
  threads_per_warp: 32
  threads_per_block_limit: 1024
  threads_per_core_limit: 2048
  registers_per_block_limit: 65536
  registers_per_core_limit: 65536
  shared_memory_per_block: 49152
  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647
  block_dim_limit_y: 65535
  block_dim_limit_z: 65535
}}
"""


@cache
def card():
    (device,) = topologies.get_topology_desc(platform="cuda", target_config=TARGET, topology="1x1x1").devices
    return jax.sharding.SingleDeviceSharding(device)


class Program(NamedTuple):
    text: str
    memory: object

    def calls(self, library):
        """The name of each call into cuDNN or cuBLAS, with the type of its first operand."""
        types = dict(re.findall(r"(%\S+) = (\w+)\[", self.text))
        found = re.findall(rf'custom-call\((%[^,)]+).*custom_call_target="__{library}\$(\w+)', self.text)
        return [(name, types[operand]) for operand, name in found]

    def product_operands(self):
        """The types of the factors of each matrix product that XLA generates itself."""
        types = dict(re.findall(r"(%\S+) = (\w+)\[", self.text))
        return [types[factor] for pair in re.findall(r" dot\((%[^,]+), (%[^,)]+)", self.text) for factor in pair]


class Compiled(NamedTuple):
    act: Program
    update: Program
    state: object
    from_the_host: tuple


def compiled_for_an_h100(cohort):
    training, runs = cohort.agent_training, len(cohort.runs)
    programs, task = Programs(cohort.algorithm.load().learner(training), runs), training.task

    def on_the_card(shape, dtype):
        return jax.ShapeDtypeStruct(shape, dtype, sharding=card())

    def compiled(program, *arguments):
        # Autotuning times kernels, which needs the card.
        executable = program.lower(state, *arguments).compile({"xla_gpu_autotune_level": 0})
        return Program(executable.as_text(), executable.memory_analysis())

    shapes = programs.state_shapes(padded=bool(training.actions_by_run))
    state = jax.tree.map(lambda each: on_the_card(each.shape, each.dtype), shapes)
    frames = on_the_card((runs, 2, *task.observation_shape[1:]), task.observation_dtype)
    from_the_host = on_the_card((runs, 4), "float32"), frames
    return Compiled(compiled(programs.act, *from_the_host), compiled(programs.update), state, from_the_host)
