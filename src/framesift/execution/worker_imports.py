"""What every local worker needs, imported once by the process that they fork from."""

import gc
from importlib import import_module

gc.disable()  # imports make little garbage, and looking for it takes a fifth of their time
for name in ("distributed", "framesift.tasks.ingest.ingest", "framesift.models.embedder"):
    import_module(name)
gc.freeze()  # a collection would copy the pages that the workers share
gc.enable()
