import { componentType } from '../../../lib/contracts/names';
import { RabbitMqPreview } from '../../../lib/contracts/preview';
import { savedStack } from '../../../lib/pulumi/outputs';
import { nameOf } from '../../../lib/pulumi/saved-stack';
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
  const secrets = (await savedStack()).all<object, { data?: Record<string, string> }>('Secret');
  const saved = secrets.find(({ urn }) => urn.includes(componentType('RabbitMqHa')) && nameOf(urn) === resourceName);
  const encoded = saved?.outputs.data?.['definitions.json'];
  if (!encoded) return { added: [], removed: [] };
  const before = entriesOf(Buffer.from(encoded, 'base64').toString());
  const after = entriesOf((await definitions).render('', ''));
  return {
    added: [...after].filter((entry) => !before.has(entry)),
    removed: [...before].filter((entry) => !after.has(entry)),
  };
}
