"""Read the stream with only pyzmq and msgpack. Usage: plain_zmq.py [PORT]"""

import sys

import msgpack
import zmq

context = zmq.Context()
context.linger, context.rcvtimeo = 0, 5000

with context.socket(zmq.REQ) as remote, context.socket(zmq.SUB) as subscriber:
    remote.connect(f"tcp://127.0.0.1:{sys.argv[1] if sys.argv[1:] else 50020}")
    remote.send_string("SUB_PORT")
    subscriber.connect(f"tcp://127.0.0.1:{remote.recv_string()}")
    subscriber.subscribe("pupil.")
    for _ in range(100):
        topic, payload = subscriber.recv_multipart()
        pupil = msgpack.unpackb(payload)
        print(f"eye {pupil['id']}:", pupil["ellipse"]["center"] if pupil["valid"] else "no pupil")
