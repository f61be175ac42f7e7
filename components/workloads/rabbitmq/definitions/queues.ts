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
  /** The type that the queue had on the brokers that exported the definitions. */
  readonly formerType: QueueType;
  readonly whyClassic?: string;
  /** True if the definitions declare a quorum queue, and false if it became one by default or by conversion. */
  readonly isExplicitQuorum: boolean;
}

/** An exclusive or server-named queue belonged to a connection that has closed. */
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
    const noteChange = (what: string): void => report.change(what, `queue ${label(entry)}`);
    if (isEphemeral(entry)) {
      noteChange('dropped a queue that is exclusive or has a reserved amq. name');
      return [];
    }
    const typeArgument = entry.arguments?.['x-queue-type'];
    if (typeArgument && entry.type && typeArgument !== entry.type) {
      report.refuse(`${entry.path}.type`, `is ${entry.type}, but x-queue-type is ${typeArgument}; make them agree`);
    }
    const isMirrored = policiesOf(entry, 'classic').some(mirrors);
    const implied = document.isExport || isMirrored || entry.auto_delete ? 'classic' : 'quorum';
    const inherited = entry.auto_delete ? undefined : defaults.get(entry.vhost);
    const formerType = typeArgument ?? entry.type ?? inherited ?? implied;
    const whyClassic = formerType === 'classic' ? reasonToStayClassic(entry, isMirrored, document.isExport) : undefined;
    const type = formerType === 'classic' && !whyClassic ? 'quorum' : formerType;
    if (type !== formerType) noteChange(`turned a ${isMirrored ? 'mirrored ' : ''}classic queue into a quorum queue`);

    const durable = entry.durable !== false || type !== 'classic' || isAtLeast43(context);
    if (durable && entry.durable === false) {
      noteChange(`made durable, as ${type === 'classic' ? 'RabbitMQ 4.3 and later require' : 'replication requires'}`);
    }
    const autoDelete = entry.auto_delete === true && type === 'classic';
    if (entry.auto_delete && !autoDelete) noteChange(`turned off auto_delete, which a ${type} queue cannot have`);

    const { vhost, name } = entry;
    const converted = convertArguments(entry, type, context, report);
    const isExplicitQuorum = (typeArgument ?? entry.type) === 'quorum';
    return [
      {
        isExplicitQuorum,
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
  // In an export, `type` only describes the old queue. In hand-written definitions, it is the user's choice.
  return queue.type && !isExport ? 'its type is classic; change that to quorum' : undefined;
}
