# SPDX-License-Identifier: GPL-2.0
"""What a span from --span costs, beside other tracers of the same function."""

import re

from recording import in_counting_guest
from table import ratio, require_all


def measure_probed_span() -> None:
    calls = 30_000
    output = in_counting_guest("spans-in-guest", calls)
    own, whole = {}, {}
    for way, best, mean, hits in re.findall(r"^(\w+) ([\d.]+) ([\d.]+) (\d+)\s*$", output, re.M):
        require_all(way, int(hits), 2 * calls)
        own[way], whole[way] = float(best), float(mean)
    ratio("--span / perf record, guest instructions", own["markrec"], own["perf"], "", 1.1)
    ratio("  with each recorder's own work", whole["markrec"], whole["perf"], "")
    ratio("  / bpftrace, a histogram by return probe", own["markrec"], own["bpftrace"], "")
