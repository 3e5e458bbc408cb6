"""crowd-kit's Dawid-Skene, run by benchmarks.teams in an environment of its own. Votes in and answers out, as JSON."""

import json
import sys

import pandas as pd
from crowdkit.aggregation import DawidSkene

for line in sys.stdin:
    votes = pd.DataFrame(json.loads(line), columns=["task", "worker", "label"])
    print(json.dumps(DawidSkene().fit_predict(votes).to_dict()), flush=True)
