import { createSocket } from 'node:dgram';
import { once } from 'node:events';

const HEADER_BYTES = 12;

/** Builds a reply from the query, with the flags of a recursive server's NXDOMAIN. */
export function noSuchName(query: Buffer): Buffer {
  const answer = Buffer.from(query);
  const opcodeAndRecursionDesired = query.readUInt16BE(2) & 0x7900;
  answer.writeUInt16BE(0x8083 | opcodeAndRecursionDesired, 2);
  return answer;
}

/** The lab has no names, but a lookup should fail at once rather than time out. */
export async function startDns(address: string): Promise<void> {
  const socket = createSocket('udp4');
  socket.on('message', (query, sender) => {
    if (query.length >= HEADER_BYTES) socket.send(noSuchName(query), sender.port, sender.address);
  });
  await once(socket.bind(53, address), 'listening');
}
