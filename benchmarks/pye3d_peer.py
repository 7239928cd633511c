"""pye3d_peer.py IN.npz OUT.npy: Pupil's eye model, fed our ellipses, in its own environment."""

import sys

import numpy as np
from pye3d.detector_3d import CameraModel, Detector3D

if __name__ == "__main__":
    given = np.load(sys.argv[1])
    frames, rows = np.load(str(given["frames"]), mmap_mode="c"), []
    detector = Detector3D(CameraModel(float(given["focal_px"]), frames.shape[:0:-1]))
    for frame, pupil in zip(frames, np.nan_to_num(given["pupils"]), strict=True):
        time_s, x, y, major, minor, angle_deg, confidence = pupil
        ellipse = {"center": (x, y), "axes": (minor, major), "angle": angle_deg + 90}
        datum = {"ellipse": ellipse, "confidence": confidence, "timestamp": time_s}
        found = detector.update_and_detect(datum, np.array(frame))
        usable = confidence and found["model_confidence"] > 0.5 and found["diameter_3d"] > 0
        rows.append(
            [*found["circle_3d"]["normal"], found["diameter_3d"]] if usable else [np.nan] * 4
        )
    np.save(sys.argv[2], np.array(rows))
