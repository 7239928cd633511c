"""Read gaze with only pyzmq and msgpack. Usage: plain_gaze.py [PORT]"""

import sys

import msgpack
import zmq

context = zmq.Context()
context.linger, context.rcvtimeo = 0, 60_000  # gaze begins once the wearer has looked around

with context.socket(zmq.REQ) as remote, context.socket(zmq.SUB) as subscriber:
    remote.connect(f"tcp://127.0.0.1:{sys.argv[1] if sys.argv[1:] else 50020}")
    remote.send_string("SUB_PORT")
    subscriber.connect(f"tcp://127.0.0.1:{remote.recv_string()}")
    subscriber.subscribe("gaze.3d.01.")
    for _ in range(100):
        topic, payload = subscriber.recv_multipart()
        gaze = msgpack.unpackb(payload)
        print(f"{gaze['x_deg']:+.1f}°, {gaze['y_deg']:+.1f}°" if gaze["valid"] else "eyes shut")
