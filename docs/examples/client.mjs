// Print each name, once and in order, filling gaps from the replay socket.
//
// Run: npm install zeromq@6 @msgpack/msgpack@3
//      node client.mjs tcp://127.0.0.1:5556 [AFTER_SEQ]

import { decode, encode } from "@msgpack/msgpack";
import { Request, Subscriber } from "zeromq";

const [address, after] = process.argv.slice(2);
let cursor = after === undefined ? undefined : Number(after);
let heartbeat;

function handleEvent(event) {
  if (event.type === "identified") console.log(`${event.name} is at ${event.camera}`);
}

async function requestReplayPage() {
  const socket = new Request({ receiveTimeout: 2000, linger: 0 });
  const isIpc = address.startsWith("ipc:");
  socket.connect(isIpc ? `${address}.replay` : address.replace(/\d+$/, heartbeat.replay_port));
  try {
    await socket.send(encode({ v: 1, after: cursor }));
    return decode((await socket.receive())[0]);
  } catch {
    return undefined; // the daemon is down; its next heartbeat triggers a retry
  } finally {
    socket.close();
  }
}

const liveSocket = new Subscriber();
liveSocket.connect(address);
liveSocket.subscribe();
for await (const [, body] of liveSocket) {
  const message = decode(body);
  if (message.type === "heartbeat") {
    const wasRestored = heartbeat && heartbeat.journal !== message.journal;
    cursor = wasRestored ? Math.min(cursor, message.origin) : (cursor ?? message.seq);
    heartbeat = message;
  } else if (heartbeat && message.seq === cursor + 1) {
    handleEvent(message);
    cursor = message.seq;
  }
  while (heartbeat && cursor < message.seq) {
    const page = await requestReplayPage();
    if (page?.journal !== heartbeat.journal) break;
    const expiredCount = page.through - cursor - page.events.length;
    if (expiredCount) console.error(`${expiredCount} events expired before they were read`);
    page.events.forEach(handleEvent);
    cursor = page.through;
  }
}
