"""A real Slurm of one node, on loopback, with its own keys, ports and folders.

The node claims the GPU, cores and memory that the manual's command asks for, and need not have them.
"""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from studies import wait_until

CONFIGURATION = """
ClusterName=regimes
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge,cred_expire=10
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=32768 Gres=gpu:1
PartitionName=all Nodes=localhost Default=YES State=UP
PartitionName=gpu Nodes=localhost State=UP
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def slurm(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="session")
def cluster():
    """Yields a function that runs one of Slurm's commands."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path must be short.
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home, ports=free_ports(), user=getpass.getuser()))
        (home / "gres.conf").write_text(f"Name=gpu File={os.devnull}\n")
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        patch.setenv("PATH", "/usr/sbin", prepend=os.pathsep)

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{flag}={home / name}" for flag, name in files.items()))
        wait_until((home / "munge").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: slurm("sinfo", "--noheader", "--partition=all", "--format=%t") == "idle", 60)
        yield slurm
        slurm("scancel", "--me")
        wait_until(lambda: not slurm("squeue", "--noheader"), 120)
