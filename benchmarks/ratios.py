"""Every ratio of speed and scale, on made-up input. Needs the `benchmarks` extra, and idle cores.

    python benchmarks/ratios.py [VIDEO_FOLDER]

With a folder of video, its ingest is measured too.
"""

import subprocess
import sys
from pathlib import Path

RUNS = [
    "ingest.py moving",
    "ingest.py fixed",
    "ingest.py longer",
    "store_scale.py start",
    "store_scale.py add",
    "store_scale.py images",
    "selector_speed.py",
    "candidate_scores.py",
    "stream_updates.py",
    "scaling_out.py",
    "large_store.py",
    "many_objects.py",
]

if __name__ == "__main__":
    for script, *words in [*(["ingest.py", at] for at in sys.argv[1:]), *map(str.split, RUNS)]:
        print(f"\n## {script}", *words, flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *words], check=True)
