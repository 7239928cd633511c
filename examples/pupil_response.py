"""A pupil's response to two stimuli, from markers to a table: python pupil_response.py [PORT]"""

import sys
import time

import pandas

import tracker

with tracker.Client(*map(int, sys.argv[1:])) as client:
    started = client.messages("notify.recording.started", "status")
    next(started)
    client.command("R pupil")
    path = next(message["rec_path"] for message in started if "rec_path" in message)
    time.sleep(1)
    client.request("scale.freeze")  # so that a better eye model cannot pass for a response
    for brightness in ("dim", "bright") * 2:
        time.sleep(0.5)  # the baseline
        client.annotate("flash", duration=1.0, brightness=brightness)  # show it here
        time.sleep(1.0)
    client.request("scale.freeze", frozen=False)
    time.sleep(0.5)  # the file is synced every 0.4 s
    client.command("r")

trials = tracker.cut_trials(tracker.read_traces(path), at="flash", baseline_s=0.5)
table = pandas.DataFrame(trials.rows)
print(table.groupby("brightness")[["pupil_baseline", "pupil_peak_change"]].mean().to_csv())
