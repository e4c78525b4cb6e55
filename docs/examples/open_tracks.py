"""Print who is in view, whenever that changes.

Run: python open_tracks.py [ADDRESS]
"""

import sys

from streamrec.wire import Subscriber, reduce_open_tracks

address = sys.argv[1] if len(sys.argv) > 1 else None
open_tracks, previous_labels = {}, None
with Subscriber(address, after=0) as subscriber:
    while True:
        if event := subscriber.receive(timeout=0.5):
            open_tracks = reduce_open_tracks(open_tracks, event)
        labels = [
            f"{track.name or track.outcome} at {track.camera}" for track in open_tracks.values()
        ]
        if subscriber.caught_up and labels != previous_labels:
            print("In view:", ", ".join(labels) or "nobody", flush=True)
            previous_labels = labels
