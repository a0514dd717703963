"""Run one experiment of the RD-DPP paper, and print its tables. See docs/rd-dpp-paper.md."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import replace
from pathlib import Path

from framesift.execution.process import keep_freed_memory
from framesift.models.devices import best_device

from .experiments import EXPERIMENTS
from .results import markdown

parser = ArgumentParser(prog="python -m benchmarks.rd_dpp_paper", description=__doc__)
parser.add_argument("experiment", choices=EXPERIMENTS)
parser.add_argument("data", type=Path, help="the folder that holds tables/ and images/")
parser.add_argument("--runs", type=int, help="by default, as many as in the paper")
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--packets", type=int, help="in the pool")
parser.add_argument("--packet-size", type=int)
parser.add_argument("--rounds", type=int, help="stop after this many, and score only the last")
parser.add_argument("--steps", type=int, help="batches for each training")
parser.add_argument(
    "--full",
    action=BooleanOptionalAction,
    default=best_device() == "cuda",
    help="the paper's sizes and epochs: the default where there is a GPU",
)
options = parser.parse_args()

keep_freed_memory()
experiment, plan, cuts = EXPERIMENTS[options.experiment]
plan = plan if options.full else replace(plan, **cuts)
plan = replace(
    plan,
    packets=options.packets or plan.packets,
    packet_size=options.packet_size or plan.packet_size,
    budgets=(options.rounds * plan.per_round,) if options.rounds else plan.budgets,
    recipe=replace(plan.recipe, steps=options.steps or plan.recipe.steps),
)
scores = []
for seed in range(options.first_seed, options.first_seed + (options.runs or plan.runs)):
    print(f"seed {seed}", file=sys.stderr)
    try:
        scores += experiment(options.data, plan, seed)
    except FileNotFoundError as error:
        parser.error(f"{error}: docs/rd-dpp-paper.md lists the files")
print(*markdown(scores), sep="\n")
