"""Ingest and select again and again, with SIGKILL at random moments. Print each finished store.

Run as `python killed_flows.py INBOX EMBEDDER SCHEDULER FOLDER KILLS`. The first store is clean.
"""

import os
import random
import sys
import time
from itertools import count
from multiprocessing import get_context

from framesift.flows import selecting
from framesift.flows.ingesting import IngestJob, ingest_flow

inbox, embedder, scheduler, folder, kills = sys.argv[1:]
selecting.is_automatic = lambda run: True  # as on a schedule


def flows(store):
    ingest_flow(IngestJob(inbox=inbox, store=store, embedder=embedder), scheduler)
    job = selecting.SelectJob(store=store, budget="5", exports=f"{store}-exports")
    selecting.select_flow(job, scheduler)
    os._exit(0)


def finishes(store, seconds):
    child = get_context("fork").Process(target=flows, args=(store,))  # the imports are done
    child.start()
    child.join(seconds)
    child.kill()
    child.join()
    assert child.exitcode <= 0
    return child.exitcode == 0


began, clean = time.monotonic(), f"{folder}/clean"
assert finishes(clean, None)
print(clean, flush=True)
seconds, left, rng = time.monotonic() - began, int(kills), random.Random(0)
for store in map(f"{folder}/{{}}".format, count()):
    for _ in range(min(left, 4)):
        if finishes(store, rng.uniform(0.15, 1) * seconds):
            seconds *= 0.8
            break
        left -= 1
    assert finishes(store, None)
    print(store, flush=True)
    if not left:
        break
