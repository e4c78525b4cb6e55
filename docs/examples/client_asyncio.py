"""Print each name from now on, with asyncio.

Run: python client_asyncio.py [ADDRESS]
"""

import asyncio
import sys

from streamrec.wire import AsyncSubscriber


async def main(address=None):
    async with AsyncSubscriber(address, types=["identified"]) as events:
        async for event in events:
            print(f"{event.name} is at {event.camera}", flush=True)


asyncio.run(main(*sys.argv[1:]))
