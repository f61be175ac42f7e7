import type { Document, Entry } from './document';
import { quote, type Report } from './report';
import type { DefinitionsContext, QueueType } from './types';

export interface Vhost {
  readonly name: string;
  readonly tracing?: boolean;
  readonly metadata: { readonly default_queue_type: Exclude<QueueType, 'classic'> };
}

export const defaultTypeOf = (vhost: Entry<'vhosts'>): QueueType | undefined =>
  vhost.metadata?.default_queue_type ?? vhost.default_queue_type;

/**
 * Returns every vhost that is declared, configured or referred to. A broker that imports definitions creates none
 * itself.
 */
export function prepareVhosts(document: Document, context: DefinitionsContext, report: Report): Vhost[] {
  const plain = (name: string): Vhost => ({ name, metadata: { default_queue_type: 'quorum' } });
  const ofApps = context.apps?.map(({ vhost }) => vhost) ?? [];
  const vhosts = new Map(['/', ...context.vhosts, ...ofApps].map((name) => [name, plain(name)]));
  for (const vhost of document.vhosts) vhosts.set(vhost.name, convert(vhost, report));

  const { permissions, topic_permissions, policies, parameters, queues, exchanges } = document;
  for (const { vhost } of [
    permissions,
    topic_permissions,
    policies,
    parameters,
    queues,
    exchanges,
    document.bindings,
  ].flat()) {
    if (vhosts.has(vhost)) continue;
    report.change('added a vhost that is used but not declared', quote(vhost));
    vhosts.set(vhost, plain(vhost));
  }
  return [...vhosts.values()];
}

function convert(vhost: Entry<'vhosts'>, report: Report): Vhost {
  const { name, tracing, description, tags, protected_from_deletion } = vhost;
  const type = defaultTypeOf(vhost);
  if (type === 'classic') report.change("changed a vhost's default queue type from classic to quorum", quote(name));
  const metadata = { description, tags, protected_from_deletion, ...vhost.metadata };
  return { name, tracing, metadata: { ...metadata, default_queue_type: type === 'stream' ? type : 'quorum' } };
}
