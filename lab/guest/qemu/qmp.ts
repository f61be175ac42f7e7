import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { waitUntil } from '../../wait';

interface Reply {
  /** The greeting and the events have no ID. */
  readonly id?: number;
  readonly error?: { readonly desc: string };
}

/** A client of the QEMU Machine Protocol. */
export class Qmp {
  private readonly replies = new Map<number | undefined, Reply>();
  private lastId = 0;
  private isClosed = false;

  constructor(
    private readonly input: Writable,
    output: Readable,
  ) {
    input.on('error', () => (this.isClosed = true));
    createInterface(output)
      .on('close', () => (this.isClosed = true))
      .on('line', (line) => {
        const reply = JSON.parse(line) as Reply;
        this.replies.set(reply.id, reply);
      });
  }

  async execute(command: string, args: object = {}): Promise<void> {
    const id = ++this.lastId;
    this.input.write(`${JSON.stringify({ execute: command, arguments: args, id })}\n`);
    await waitUntil(`QEMU answers ${command}`, 120, () => this.replies.has(id) || this.isClosed);
    const { error } = this.replies.get(id) ?? { error: { desc: "QEMU has ended; see the lab's log" } };
    if (error) throw new Error(`${command} failed: ${error.desc}`);
  }
}
