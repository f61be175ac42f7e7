import type { Document, Entry } from './document';
import { type Matcher, mirrors } from './matching';
import { convertArguments } from './queue-arguments';
import { label, type Report } from './report';
import type { Table } from './structures';
import type { DefinitionsContext, QueueType } from './types';
import { defaultTypeOf } from './vhosts';
import { isAtLeast43 } from './supported';

export interface Queue {
  readonly vhost: string;
  readonly name: string;
  readonly durable: boolean;
  readonly auto_delete: boolean;
  readonly arguments: Table;
  readonly type: QueueType;
  /** The type it had where the definitions come from. */
  readonly formerType: QueueType;
  readonly whyClassic?: string;
  /** Whether the definitions themselves name it a quorum queue. */
  readonly isQuorumByChoice: boolean;
}

/** Such a queue belongs to a connection that is gone. */
export const isEphemeral = ({ name, exclusive }: { name: string; exclusive?: boolean }): boolean =>
  name.startsWith('amq.') || exclusive === true;

export function prepareQueues(
  document: Document,
  policiesOf: Matcher,
  context: DefinitionsContext,
  report: Report,
): Queue[] {
  const defaults = new Map(document.vhosts.map((vhost) => [vhost.name, defaultTypeOf(vhost)]));
  return document.queues.flatMap((entry): Queue[] => {
    const tell = (what: string): void => report.change(what, `queue ${label(entry)}`);
    if (isEphemeral(entry)) {
      tell('dropped a queue that is exclusive or has a reserved amq. name');
      return [];
    }
    const argued = entry.arguments?.['x-queue-type'];
    if (argued && entry.type && argued !== entry.type) {
      report.refuse(`${entry.path}.type`, `is ${entry.type}, but x-queue-type is ${argued}; make them agree`);
    }
    const isMirrored = policiesOf(entry, 'classic').some(mirrors);
    const implied = document.isExport || isMirrored || entry.auto_delete ? 'classic' : 'quorum';
    const inherited = entry.auto_delete ? undefined : defaults.get(entry.vhost);
    const formerType = argued ?? entry.type ?? inherited ?? implied;
    const whyClassic = formerType === 'classic' ? reasonToStayClassic(entry, isMirrored, document.isExport) : undefined;
    const type = formerType === 'classic' && !whyClassic ? 'quorum' : formerType;
    if (type !== formerType) tell(`turned a ${isMirrored ? 'mirrored ' : ''}classic queue into a quorum queue`);

    const durable = entry.durable !== false || type !== 'classic' || isAtLeast43(context);
    if (durable && entry.durable === false) {
      tell(`made durable, as ${type === 'classic' ? 'RabbitMQ 4.3 and later require' : 'replication requires'}`);
    }
    const autoDelete = entry.auto_delete === true && type === 'classic';
    if (entry.auto_delete && !autoDelete) tell(`turned off auto_delete, which a ${type} queue cannot have`);

    const { vhost, name } = entry;
    const converted = convertArguments(entry, type, context, report);
    const isQuorumByChoice = (argued ?? entry.type) === 'quorum';
    return [
      {
        isQuorumByChoice,
        vhost,
        name,
        durable,
        auto_delete: autoDelete,
        arguments: converted,
        type,
        formerType,
        whyClassic,
      },
    ];
  });
}

function reasonToStayClassic(queue: Entry<'queues'>, isMirrored: boolean, isExport: boolean): string | undefined {
  if (queue.auto_delete) return 'it is auto-delete, which only a classic queue can be; use x-expires instead';
  if (isMirrored) return undefined;
  if (queue.arguments?.['x-queue-type']) return 'its x-queue-type is classic; change that to quorum';
  // In an export `type` only describes the queue; written by hand, it is a choice.
  return queue.type && !isExport ? 'its type is classic; change that to quorum' : undefined;
}
