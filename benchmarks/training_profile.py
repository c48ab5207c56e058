"""Where a step goes on one core: XLA's own trace, summed by kind of operation.

It takes an algorithm's id, and then `minatar` for five seeds of MinAtar's Breakout in place of one of Pong.
"""

import gzip
import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from minatar_speed import breakout
from tabulate import tabulate
from training_speed import CORES, cohort_of, pin

from rl_regimes.harness.profiling.timing import in_worker, warmed_up_trainer

STEPS = 100
ENCLOSING = re.compile(r"(while|call|conditional)\b")


def profile(cohort):
    import jax

    pin(CORES[0])
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with warmed_up_trainer(cohort) as trainer, tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, create_perfetto_trace=True, profiler_options=options):
            start = time.perf_counter()
            for _ in range(STEPS):
                trainer.step()
            jax.block_until_ready(trainer.agent.state)
            whole = time.perf_counter() - start
        events = json.loads(gzip.decompress(next(Path(folder).rglob("perfetto_trace.json.gz")).read_bytes()))
    spent = Counter()
    for event in events["traceEvents"]:
        if (about := event.get("args", {})).get("hlo_op") and not ENCLOSING.match(event["name"]):
            spent[about["hlo_module"], event["name"]] += event["dur"] / 1e3 / STEPS
    return 1e3 * whole / STEPS, spent


def kind(module, operation):
    if module != "jit_update":
        return "acting"
    return (
        "products and convolutions"
        if re.match(r"dot|conv_general|convolution", operation)
        else "the rest of the update"
    )


if __name__ == "__main__":
    planned = breakout if sys.argv[2:] == ["minatar"] else cohort_of
    whole, spent = in_worker(planned(sys.argv[1] if sys.argv[1:] else "dqn"), profile)
    kinds = Counter()
    for (module, operation), milliseconds in spent.items():
        kinds[kind(module, operation)] += milliseconds
    rows = [*kinds.most_common(), ("emulation, Python and dispatch", whole - kinds.total()), ("a step", whole)]
    print(tabulate(rows, ["part", "ms"], floatfmt=".2f"), end="\n\n")
    print(tabulate([(*key, each) for key, each in spent.most_common(40)], ["call", "operation", "ms"], floatfmt=".2f"))
