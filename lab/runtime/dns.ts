import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv4 } from 'node:net';
import { type Answer, decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import { z } from 'zod';
import type { Routes } from '../proxmox/router';

const NO_SUCH_NAME = 3;
const TTL_SECONDS = 5;

const Records = z.strictObject({ addresses: z.array(z.union([z.ipv4(), z.ipv6()])) });

/** The site's DNS server. It starts with no records, so a lookup fails at once rather than time out. */
export class Dns {
  private readonly addresses = new Map<string, string[]>();

  readonly controls: Routes = {
    'PUT /lab/dns/{name}': ({ params: { name = '' }, json }) => this.set(name, Records.parse(json).addresses),
  };

  set(name: string, addresses: string[]): void {
    this.addresses.set(name.toLowerCase(), addresses);
  }

  reply(query: Buffer): Buffer {
    const { id, flags = 0, questions = [] } = decode(query);
    const { name = '', type: wanted } = questions[0] ?? {};
    const addresses = this.addresses.get(name.toLowerCase()) ?? [];
    const answers = addresses
      .map((data): Answer => ({ name, type: isIPv4(data) ? 'A' : 'AAAA', ttl: TTL_SECONDS, data }))
      .filter(({ type }) => type === wanted);
    const replyFlags = (flags & RECURSION_DESIRED) | RECURSION_AVAILABLE | (addresses.length > 0 ? 0 : NO_SUCH_NAME);
    return encode({ type: 'response', id, flags: replyFlags, questions, answers });
  }

  async listen(address: string): Promise<void> {
    const socket = createSocket('udp4');
    socket.on('message', (query, sender) => {
      try {
        socket.send(this.reply(query), sender.port, sender.address);
      } catch {
        // A packet that is no query gets no reply.
      }
    });
    await once(socket.bind(53, address), 'listening');
  }
}
