import { stepType } from '../../lib/contracts/names';
import type { DefinitionsChange, RabbitMqPreview } from '../../lib/contracts/preview';
import { restartsBrokers } from './brokers';
import type { Explain } from './explanation';
import type { Resource, Resources } from './resources';
import { count, groupBy, shift, withAnd } from './words';

const VERBS = { add: 'adds', change: 'changes', remove: 'removes' };

/** A list is unknown, and then no array, while the admin's password is. */
function previewed<Key extends keyof RabbitMqPreview>({ outputs }: Resource, key: Key): RabbitMqPreview[Key] {
  return Array.isArray(outputs[key]) ? (outputs[key] as RabbitMqPreview[Key]) : [];
}

function listOf(changes: readonly DefinitionsChange[]): string {
  const named = changes.flatMap(({ noun, name }) => (name === undefined ? [] : `${noun} ${name}`));
  const others = groupBy(
    changes.filter(({ name }) => name === undefined),
    ({ noun }) => noun,
  );
  return withAnd([...named, ...[...others].map(([noun, group]) => count(group.length, noun))].join(', '));
}

function definitionsSentences(changes: readonly DefinitionsChange[]): string[] {
  const isRecreated = ({ action, noun }: DefinitionsChange): boolean =>
    action === 'change' && ['queue', 'exchange'].includes(noun);
  const byVerb = groupBy(changes, (change) => (isRecreated(change) ? 'deletes and recreates' : VERBS[change.action]));
  return [VERBS.add, VERBS.change, 'deletes and recreates', VERBS.remove].flatMap((verb) => {
    const group = byVerb.get(verb);
    return group ? `${verb} ${listOf(group)}` : [];
  });
}

export const explainRabbitMq: Explain = (owner, _parts, resources) => {
  const gate = resources.steps('Gate').find(({ parent }) => parent === owner.urn);
  if (!gate) return { sentences: [] };
  const claim = resources.steps('Claim').find(({ parent, before, after }) => parent === owner.urn && before && after);
  const definitions = definitionsSentences(previewed(owner, 'changes'));
  const restarts = restartsBrokers(resources, gate);
  const resizes = shift('volume size', claim?.before?.sizeGiB, claim?.after?.sizeGiB, 'GiB');
  const scales = shift('replicas', gate.before?.replicas, gate.after?.replicas);
  const files = restarts ? ['StatefulSet', 'Secret', 'ConfigMap'] : definitions.length > 0 ? ['Secret'] : [];
  return {
    sentences: [
      ...shift('version', gate.before?.version, gate.after?.version),
      ...scales,
      ...resizes,
      ...definitions,
      ...(restarts ? ['the brokers restart one at a time'] : []),
    ],
    covers: ({ type, kind, name }) =>
      (name === gate.name && files.includes(kind)) ||
      (type === stepType('Claim') && resizes.length + scales.length > 0),
  };
};

/** The messages that go with a queue or a vhost of the definitions. */
export const definitionsLosses = (resources: Resources): string[] =>
  resources.components('RabbitMqHa').flatMap((owner) => previewed(owner, 'losses'));
