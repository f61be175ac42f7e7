// Usage, in the broker's network namespace: broker-client.ts < TASK
// Keeps publishing at the start of each route, and prints the names of those at whose end a message has arrived.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';

// A route that works has had this long when the last of the awaited ones delivers.
const GRACE_MS = 4000;
const { login, routes, awaited } = JSON.parse(readFileSync(0, 'utf8'));

async function main() {
  const channels = new Map();
  for (const vhost of new Set<string>(routes.flatMap(({ from, to }) => [from.vhost, to.vhost]))) {
    const connection = await connect({ hostname: '127.0.0.1', ...login, vhost });
    channels.set(vhost, await connection.createChannel());
  }
  const arrived = new Set<string>();
  let deadline = Date.now() + 60_000;
  while (Date.now() < deadline) {
    for (const { name, from, to } of routes.filter((route) => !arrived.has(route.name))) {
      channels.get(from.vhost).publish(from.exchange ?? '', from.queue ?? '', Buffer.from(name));
      if (await channels.get(to.vhost).get(to.queue, { noAck: true })) arrived.add(name);
    }
    if (awaited.every((name) => arrived.has(name))) deadline = Math.min(deadline, Date.now() + GRACE_MS);
    await sleep(500);
  }
  console.log(JSON.stringify([...arrived]));
}

main().then(() => process.exit());
