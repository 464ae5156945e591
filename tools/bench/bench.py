# SPDX-License-Identifier: GPL-2.0
"""Runs perfmark and other tracers side by side, and prints the ratios. Usage: bench.py BUILD [ONLY]"""

import os
import re
import sys
import tempfile

import answers
import mappings
import probes
import keeping
import python
import reading
import recording
from table import BUILD, missed, row


def main() -> int:
    measures = (
        recording.measure_silent,
        recording.measure_marker,
        recording.measure_printf,
        recording.measure_scaling,
        recording.measure_first,
        recording.measure_sustained,
        recording.measure_sustained_printf,
        recording.measure_preparing,
        keeping.measure_keep_slow,
        recording.measure_memory,
        recording.measure_start,
        recording.measure_slowdown,
        recording.measure_gate,
        python.measure_python,
        recording.measure_ioctl,
        recording.measure_wakeups,
        probes.measure_probed_span,
        reading.measure_readers,
        reading.measure_growth,
        reading.measure_page,
        mappings.measure_mappings,
        mappings.measure_flight_under_jit,
        answers.measure_causes,
        answers.measure_causes_in_guest,
        answers.measure_no_cause,
        answers.measure_false_alarms,
    )
    row("", "perfmark", "other", "ratio", "target")
    # On the build's disk, since /tmp may be memory.
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        os.chdir(scratch)
        os.environ["HOME"] = scratch
        for measure in measures:
            if re.search(
                sys.argv[2] if len(sys.argv) > 2 else "", f"{measure.__module__}.{measure.__name__}"
            ):
                measure()
    if missed:
        print("Missed:", "; ".join(missed))
    return 1 if missed else 0


sys.exit(main())
