"""Run every benchmark, one after another. It takes hours; docs/benchmarks.md gives the command of each."""

import subprocess
import sys

_LARGE_POOL = "slots restaurant --pool 20000 --trials 3 --peer-trials 0 --strategy auto"
COMMANDS = (
    "encoding", "files", "interfaces", "slots", "crf_scale", "rapier whole", "rapier paper", "span", "grammars",
    "tree_editor", "updates restaurant",
    "selection artifacts/selection", "selection_ideas", "selection_speed",
    "template", "geography", "beam accuracy", "beam savings", "beam check", "chill whole", "chill paper",
    "quality artifacts/recordings estimate stopping gate doubts", "cotraining", "two_views", "correcting", "live",
    "quality artifacts/recordings stopping --unseen gate --unseen",
    "team_page", "serving small", "serving million",
    "teams omitter restaurant", "teams consensus restaurant tweet-emotions wsj",
    "teams people restaurant --trials 10",
    "busy_cores", "idle", "fuzzing scale", "tuning", "tuning --live",
    "teachers news simulated choices selection",
    _LARGE_POOL, f"{_LARGE_POOL} --shortlist 700",
)  # fmt: skip

for command in COMMANDS:
    print(f"\n# python -m benchmarks.{command}", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{command}".split()], check=True)
