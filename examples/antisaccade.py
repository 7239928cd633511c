"""An anti-saccade experiment, from markers to a table: python antisaccade.py [PORT]

It publishes each target, so that a simulated subject follows it. Draw yours at the same moment.
"""

import sys
import time

import pandas

import tracker

TRIALS = [("pro", 10), ("anti", 10), ("pro", -10), ("anti", -10), ("anti", 10), ("pro", -10)]

with tracker.Client(*map(int, sys.argv[1:])) as client:

    def look_at(x_deg: float) -> None:
        now = float(client.command("t"))
        client.publish(
            {"topic": "target", "x_deg": x_deg, "y_deg": 0, "distance_mm": 600, "timestamp": now}
        )
        time.sleep(0.9)

    started = client.messages("notify.recording.started", "status")
    next(started)
    client.command("R antisaccade")
    path = next(message["rec_path"] for message in started if "rec_path" in message)
    for task, cue_deg in TRIALS:
        look_at(0)
        goal_deg = cue_deg if task == "pro" else -cue_deg
        client.annotate("cue", duration=0.9, task=task, cue_deg=cue_deg, goal_deg=goal_deg)
        look_at(goal_deg)
    time.sleep(0.5)  # the file is synced every 0.4 s
    client.command("r")

trials = tracker.cut_trials(tracker.read_traces(path), at="cue", least_saccade_deg=3)
table = pandas.DataFrame(trials.rows).dropna(subset="latency_ms")
table["correct"] = table.direction_deg.between(90, 270) == (table.goal_deg < 0)
print(table.groupby("task")[["latency_ms", "amplitude_deg", "correct"]].mean().to_csv())
