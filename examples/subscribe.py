"""Print 100 pupils. Start `gazed run --source sim` first. Usage: subscribe.py [PORT]"""

import itertools
import sys

from tracker import Client

with Client(port=int(sys.argv[1]) if sys.argv[1:] else 50020) as client:
    for sample in itertools.islice(client.pupils(), 100):
        if sample.missed:
            print(f"eye {sample.eye}: missed {sample.missed} samples")
        if sample.valid:
            print(f"eye {sample.eye}: ({sample.x:.1f}, {sample.y:.1f})")
        else:
            print(f"eye {sample.eye}: no pupil")
