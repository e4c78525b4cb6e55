"""Print each decision, including those made while this script was stopped.

Run: python client.py [ADDRESS]
"""

import sys

from streamrec.wire import Identified, Subscriber, Unknown

address = sys.argv[1] if len(sys.argv) > 1 else None
with Subscriber(address, cursor_file="greeter.cursor") as events:
    for event in events:
        match event:
            case Identified():
                print(f"{event.name} is at {event.camera}", flush=True)
            case Unknown():
                print(f"Someone unknown is at {event.camera}", flush=True)
