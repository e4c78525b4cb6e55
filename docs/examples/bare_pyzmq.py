"""Print each name with pyzmq and msgpack alone. It does not replay missed events.

Run: python bare_pyzmq.py tcp://127.0.0.1:5556
"""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("identified/")  # or "identified/door/" for one camera
while True:
    topic, body = socket.recv_multipart()
    event = msgpack.unpackb(body)
    print(f"{event['name']} is at {event['camera']}", flush=True)
