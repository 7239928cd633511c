"""apriltags_peer.py IN.npz: Pupil's marker detector, in its own environment.

For each picture it prints the tags found at full size, and the milliseconds that Pupil Capture's
settings take.
"""

import functools
import json
import sys
import timeit

import numpy as np
from pupil_apriltags import Detector

if __name__ == "__main__":
    full, halved = (Detector("tag36h11", nthreads=1, quad_decimate=step) for step in (1, 2))
    for grey in np.load(sys.argv[1]).values():
        seconds = timeit.repeat(functools.partial(halved.detect, grey), number=1, repeat=9)
        found = [len(each.detect(grey)) for each in (full, halved)]
        print(json.dumps([*found, 1000 * np.median(seconds)]), flush=True)
