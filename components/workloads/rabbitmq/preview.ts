import { RabbitMqPreview } from '../../../lib/contracts/preview';
import { savedStack } from '../../../lib/pulumi/outputs';
import { savedDefinitions } from './access';
import { PreparedDefinitions } from './definitions';

interface Entry {
  readonly name: string;
  readonly vhost?: string;
}

const NOUNS = { vhosts: 'vhost', users: 'user', queues: 'queue', exchanges: 'exchange', policies: 'policy' };

/** Names each entry of rendered definitions, such as `queue shop/orders`. The default vhost is left out. */
function entriesOf(rendered: string): Set<string> {
  const definitions = JSON.parse(rendered) as Partial<Record<string, Entry[]>>;
  const named = Object.entries(NOUNS).flatMap(([key, noun]) =>
    (definitions[key] ?? []).map(({ vhost = '/', name }) => `${noun} ${vhost === '/' ? '' : `${vhost}/`}${name}`),
  );
  return new Set(named);
}

/** Tells the plan what an edit does to the definitions. The plan can't see that, since they are in a Secret. */
export async function definitionChanges(
  resourceName: string,
  definitions: Promise<PreparedDefinitions>,
): Promise<RabbitMqPreview['definitions']> {
  const saved = savedDefinitions(await savedStack(), resourceName);
  if (!saved) return { added: [], removed: [] };
  const before = entriesOf(saved);
  const after = entriesOf((await definitions).render('', ''));
  return {
    added: [...after].filter((entry) => !before.has(entry)),
    removed: [...before].filter((entry) => !after.has(entry)),
  };
}
