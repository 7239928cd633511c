"""A slow loop that always gets the newest pupil, as a display would. Usage: latest.py [PORT]"""

import itertools
import sys
import time

from tracker import Client

with Client(port=int(sys.argv[1]) if sys.argv[1:] else 50020) as client:
    for sample in itertools.islice(client.pupils(eye=0, latest=True), 10):
        print(f"eye 0: frame {sample.frame_id}, {sample.latency_ms:.1f} ms old")
        time.sleep(0.1)
