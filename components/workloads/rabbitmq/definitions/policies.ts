import { modernise } from './classic';
import type { Document } from './document';
import { type Matcher, matcher, mirrors, type Policy, unsupportedKeys } from './matching';
import { checkPolicy } from './policy-checks';
import type { Queue } from './queues';
import { identity, label, quote, type Report } from './report';
import { fold } from './scalars';
import type { Table } from './structures';
import type { DefinitionsContext } from './types';
import { MIRRORING_KEYS, policyValue } from './vocabulary';

const describe = (policy: Policy): string => `${policy.isOperator ? 'operator ' : ''}policy ${label(policy)}`;

export const holdsPolicy = (component: string): boolean => ['policy', 'operatorpolicy'].includes(fold(component));

/** Policies and operator policies. Exports keep the latter, and old ones both, among the parameters. */
export function collectPolicies(document: Document, report: Report): Policy[] {
  const fromParameters = document.parameters.flatMap(({ component, vhost, name, value, path }) => {
    const read = holdsPolicy(component) && policyValue(value, `${path}.value`, report);
    return read ? [{ ...read, vhost, name, path: `${path}.value`, isOperator: fold(component) !== 'policy' }] : [];
  });
  const defaults = { priority: 0, 'apply-to': 'all', isOperator: false } as const;
  return [...document.policies, ...fromParameters].map((policy) => ({ ...defaults, ...policy }));
}

export function convertPolicies(
  policies: readonly Policy[],
  queues: readonly Queue[],
  context: DefinitionsContext,
  report: Report,
): Policy[] {
  const before = matcher(policies);
  const turned = queues.filter(({ type, formerType }) => type !== formerType);
  const ofTurnedQueues = new Set(turned.flatMap((queue) => before(queue, 'classic')));
  const taken = new Set(policies.map(identity));

  const converted = policies.flatMap((policy) => {
    checkPolicy(policy, context, report);
    const needsCopy = policy['apply-to'] === 'classic_queues' && (mirrors(policy) || ofTurnedQueues.has(policy));
    const versions = needsCopy ? [policy, copyForQuorum(policy, taken, report)] : [policy];
    return versions.flatMap((version) => convert(version, context, report));
  });
  tellOfNewMatches(queues, before, matcher(converted), report);
  return converted;
}

function copyForQuorum(policy: Policy, taken: Set<string>, report: Report): Policy {
  let name = `${policy.name}-quorum`;
  while (taken.has(identity({ ...policy, name }))) name += '-2';
  const copy: Policy = { ...policy, name, 'apply-to': 'quorum_queues', original: policy.name };
  taken.add(identity(copy));
  report.change('copied a policy for classic_queues to one for quorum_queues', describe(copy));
  return copy;
}

function convert(policy: Policy, { replicas }: DefinitionsContext, report: Report): Policy[] {
  const tell = (what: string): void => report.change(what, describe(policy));
  const target = policy['apply-to'];
  const definition: Table = modernise(policy.definition, '', target === 'classic_queues', tell);
  const mirroring = MIRRORING_KEYS.filter((key) => key in definition);
  for (const key of mirroring) delete definition[key];
  // An operator policy may hold the old locator, but not the new one.
  if (policy.isOperator && 'queue-leader-locator' in definition) {
    tell('removed queue-leader-locator, which an operator policy cannot set');
    delete definition['queue-leader-locator'];
  }

  // Kept, so that it still outranks what it did. Beside other keys, the size would hide those from classic queues.
  if (mirrors(policy) && Object.keys(definition).length === 0 && ['all', 'queues', 'quorum_queues'].includes(target)) {
    tell(`replaced mirroring (ha-*) with target-group-size ${replicas}`);
    definition['target-group-size'] = replicas;
  } else if (mirroring.length > 0) tell('removed mirroring (ha-*), as quorum queues replicate by themselves');

  for (const key of ['target-group-size', 'initial-cluster-size'].filter(
    (size) => Number(definition[size]) < replicas,
  )) {
    tell(`raised ${key} to ${replicas}, so that every broker holds a member`);
    definition[key] = replicas;
  }
  if (Object.keys(definition).length === 0) {
    tell('dropped a policy that sets nothing');
    return [];
  }

  const result = { ...policy, definition };
  const clashes = (['quorum', 'stream', 'classic'] as const).map((type) => unsupportedKeys(result, type));
  if (target !== 'exchanges' && clashes.every((keys) => keys.length > 0)) {
    tell(
      `kept a policy that no queue obeys, since it mixes ${clashes[0]?.join(', ')} (streams only) with keys that streams lack`,
    );
  }
  return [result];
}

/** Converting a policy changes which queue types it suits, and so can change which policy a queue gets. */
function tellOfNewMatches(queues: readonly Queue[], before: Matcher, after: Matcher, report: Report): void {
  const names = (policies: Policy[]): string =>
    policies.map(({ name, original }) => quote(original ?? name)).join(' and ');
  for (const queue of queues) {
    const [was, is] = [names(before(queue, queue.formerType)), names(after(queue, queue.type))];
    if (is && was !== is)
      report.change(`policy ${is} now applies${was && ` in place of ${was}`}`, `queue ${label(queue)}`);
    else if (was !== is) report.change(`policy ${was} no longer applies`, `queue ${label(queue)}`);
  }
}
