"""One rank over pretend_nccl.cpp: nccl_ranks.py BUILD_FOLDER FAULT STEPS.

The last rank has the fault. It is `slow` in every step, or hangs after its steps.
"""

import ctypes
import os
import sys
import time

build, fault, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
cuda = ctypes.CDLL(f"{build}/tests/libpretend_cuda.so")
nccl = ctypes.CDLL(f"{build}/tests/libpretend_nccl.so")
is_odd = rank == size - 1


def all_reduce():
    nccl.run_collective(b"AllReduce", 250_000, 2000)  # waits


def save_log(seconds):
    time.sleep(seconds)  # late


cuda.start_cuda()
nccl.join_ranks(rank, size)
for _ in range(steps):
    cuda.launch(1000)
    cuda.synchronise()
    if is_odd and fault == "slow":
        save_log(0.04)
    all_reduce()
if is_odd and fault == "late":
    save_log(1e6)
if is_odd and fault == "different":
    nccl.queue_collective(b"Broadcast")  # different
    nccl.run_collective(b"Broadcast", 1, 0)
if is_odd and fault == "dead":
    os._exit(0)
all_reduce()
