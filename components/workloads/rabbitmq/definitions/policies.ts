import { convertClassicSettings } from './classic';
import type { Document } from './document';
import { type Matcher, matcher, mirrors, type Policy, unsupportedKeys } from './matching';
import type { PatternMatches } from './pattern-matches';
import type { Queue } from './queues';
import { identity, label, quote, type Report } from './report';
import { normalizeKey } from './scalars';
import type { Table } from './structures';
import type { DefinitionsContext } from './types';
import { isAtLeast43, MIRRORING_KEYS, policyValue, requirePlugin, SETTINGS_SINCE_43 } from './supported';

// The keys that an operator policy may have, including those that the conversion removes.
const OPERATOR_KEY =
  /^(expires|message-ttl|max-length.*|max-in-memory-.*|delivery-limit|overflow|target-group-size|delayed-retry-.*|ha-.*|queue-(version|mode|master-locator))$/;

const describe = (policy: Policy): string => `${policy.isOperator ? 'operator ' : ''}policy ${label(policy)}`;

export const holdsPolicy = (component: string): boolean =>
  ['policy', 'operatorpolicy'].includes(normalizeKey(component));

/**
 * Returns all policies. Exports list operator policies among the parameters, and old exports list plain ones there too.
 */
export function collectPolicies(document: Document, report: Report): Policy[] {
  const fromParameters = document.parameters.flatMap(({ component, vhost, name, value, path }) => {
    const read = holdsPolicy(component) && policyValue(value, `${path}.value`, report);
    return read
      ? [{ ...read, vhost, name, path: `${path}.value`, isOperator: normalizeKey(component) !== 'policy' }]
      : [];
  });
  const defaults = { priority: 0, 'apply-to': 'all', isOperator: false } as const;
  return [...document.policies, ...fromParameters].map((policy) => ({ ...defaults, ...policy }));
}

export function convertPolicies(
  policies: readonly Policy[],
  queues: readonly Queue[],
  patternsOf: PatternMatches,
  context: DefinitionsContext,
  report: Report,
): Policy[] {
  const before = matcher(policies, patternsOf);
  const retyped = queues.filter(({ type, formerType }) => type !== formerType);
  const ofRetypedQueues = new Set(retyped.flatMap((queue) => before(queue, 'classic')));
  const taken = new Set(policies.map(identity));

  const converted = policies.flatMap((policy) => {
    checkPolicy(policy, context, report);
    const needsCopy = policy['apply-to'] === 'classic_queues' && (mirrors(policy) || ofRetypedQueues.has(policy));
    const versions = needsCopy ? [policy, copyForQuorum(policy, taken, report)] : [policy];
    return versions.flatMap((version) => convert(version, context, report));
  });
  reportNewMatches(queues, before, matcher(converted, patternsOf), report);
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
  const noteChange = (what: string): void => report.change(what, describe(policy));
  const target = policy['apply-to'];
  const definition: Table = convertClassicSettings(policy.definition, '', target === 'classic_queues', noteChange);
  const mirroring = MIRRORING_KEYS.filter((key) => key in definition);
  for (const key of mirroring) delete definition[key];
  // An operator policy may set queue-master-locator, but not its successor queue-leader-locator.
  if (policy.isOperator && 'queue-leader-locator' in definition) {
    noteChange('removed queue-leader-locator, which an operator policy cannot set');
    delete definition['queue-leader-locator'];
  }

  // A policy that only mirrors is kept, so that it still outranks the same policies. One with other keys doesn't get
  // target-group-size, because classic queues would then ignore the whole policy.
  if (mirrors(policy) && Object.keys(definition).length === 0 && ['all', 'queues', 'quorum_queues'].includes(target)) {
    noteChange(`replaced mirroring (ha-*) with target-group-size ${replicas}`);
    definition['target-group-size'] = replicas;
  } else if (mirroring.length > 0) noteChange('removed mirroring (ha-*), as quorum queues replicate by themselves');

  for (const key of ['target-group-size', 'initial-cluster-size'].filter(
    (size) => Number(definition[size]) < replicas,
  )) {
    noteChange(`raised ${key} to ${replicas}, so that every broker holds a member`);
    definition[key] = replicas;
  }
  if (Object.keys(definition).length === 0) {
    noteChange('dropped a policy that sets nothing');
    return [];
  }

  const result = { ...policy, definition };
  const clashes = (['quorum', 'stream', 'classic'] as const).map((type) => unsupportedKeys(result, type));
  if (target !== 'exchanges' && clashes.every((keys) => keys.length > 0)) {
    noteChange(
      `kept a policy that no queue obeys, since it mixes ${clashes[0]?.join(', ')} (streams only) with keys that streams lack`,
    );
  }
  return [result];
}

/** Converting a policy changes which queue types it suits, and so can change which policy a queue gets. */
function reportNewMatches(queues: readonly Queue[], before: Matcher, after: Matcher, report: Report): void {
  const names = (policies: Policy[]): string =>
    policies.map(({ name, original }) => quote(original ?? name)).join(' and ');
  for (const queue of queues) {
    const [was, is] = [names(before(queue, queue.formerType)), names(after(queue, queue.type))];
    if (is && was !== is)
      report.change(`policy ${is} now applies${was && ` in place of ${was}`}`, `queue ${label(queue)}`);
    else if (was !== is) report.change(`policy ${was} no longer applies`, `queue ${label(queue)}`);
  }
}

/** Reports the keys, and combinations of keys, that the brokers would reject. */
function checkPolicy(policy: Policy, context: DefinitionsContext, report: Report): void {
  const { definition } = policy;
  const path = `${policy.path}.definition`;
  const has = (key: string): boolean => key in definition;

  for (const key of Object.keys(definition)) {
    const at = `${path}.${key}`;
    if (policy.isOperator && !OPERATOR_KEY.test(key)) {
      report.refuse(at, 'is not allowed in an operator policy; move it to a policy');
    } else if (key in SETTINGS_SINCE_43 && !isAtLeast43(context)) {
      report.refuse(at, `needs RabbitMQ 4.3, not ${context.version}; raise the version or remove it`);
    } else if (key.startsWith('federation-')) requirePlugin('rabbitmq_federation', at, context, report);
    else if (key === 'shards-per-node' || key === 'routing-key')
      requirePlugin('rabbitmq_sharding', at, context, report);
  }

  if (Object.keys(definition).filter((key) => key.startsWith('federation-')).length > 1) {
    report.refuse(path, 'has more than one federation-upstream key; keep one');
  }
  if (has('routing-key') && !has('shards-per-node')) report.refuse(path, 'has routing-key alone; add shards-per-node');
  if (has('delayed-retry-type') && definition['delayed-retry-type'] !== 'disabled' && !has('delayed-retry-min')) {
    report.refuse(path, 'has delayed-retry-type alone; add delayed-retry-min');
  }
  if (Number(definition['delayed-retry-max']) < Number(definition['delayed-retry-min'])) {
    report.refuse(`${path}.delayed-retry-max`, 'is below delayed-retry-min; raise it');
  }
}
