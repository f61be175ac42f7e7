// The plan's "Other changes": whatever keeps the nodes in service, with one line for each component.
import { isDeepStrictEqual } from 'node:util';
import {
  COMPONENTS,
  ComponentKind,
  STEP_TYPE_PREFIX,
  adminCertificateName,
  componentType,
  parseScriptName,
  restorePrefix,
  stepType,
} from '../../lib/contracts/names';
import { RabbitMqPreview } from '../../lib/contracts/preview';
import { NODE_SCRIPTS, STEPS, StepKind, StepWords } from '../../lib/contracts/steps';
import { restartsBrokers } from './brokers';
import { Cluster } from './clusters';
import { Machine, hardwareShifts } from './machines';
import {
  Resource,
  Resources,
  SCRIPT_TYPE,
  STACK_TYPE,
  UNKNOWN,
  VM_TYPE,
  hasOnlyMoved,
  latest,
  nameOf,
} from './resources';
import { Operation, Stage } from './types';
import { byName, groupBy, nameList, sharedLines, shift } from './words';

/** The changes to nodes that need no drain, each with the node's name. */
function liveNodeChanges(resources: Resources, machines: readonly Machine[]): [string, string][] {
  const metadata = resources.steps('Node').flatMap(({ before, after }): [string, string][] => {
    if (!before || !after) return [];
    const changed = (['labels', 'taints'] as const).filter((key) => !isDeepStrictEqual(before[key], after[key]));
    return changed.length > 0 ? [[after.node.name, `new ${changed.join(' and ')}`]] : [];
  });
  const hardware = machines.map((machine): [string, string] => [machine.name, hardwareShifts(machine).join(', ')]);
  return [...hardware.filter(([, text]) => text), ...metadata];
}

function ownerOf(resources: Resources, resource: Resource): Resource {
  const parent = resources.get(resource.parent);
  return parent && parent.type !== STACK_TYPE ? ownerOf(resources, parent) : resource;
}

/** Returns undefined for a step that only checks, records or waits. */
function labelOf({ type, kind, name, parent, before, after }: Resource): string | undefined {
  if (type.startsWith(STEP_TYPE_PREFIX)) return (STEPS[kind as StepKind] as StepWords | undefined)?.label;
  if (type === SCRIPT_TYPE) {
    // The quorum and data loss sections describe a restore.
    if (name.startsWith(restorePrefix(nameOf(parent)))) return undefined;
    const script = parseScriptName(name)?.script;
    return script ? NODE_SCRIPTS[script].label : `the script ${name}`;
  }
  if (type === VM_TYPE) return `VM ${name}`;
  if (type.startsWith('pulumi:providers:')) return `the ${kind}'s settings`;
  if (type.startsWith('kubernetes:helm')) return `the chart ${name}`;
  const { metadata } = (after ?? before ?? {}) as { metadata?: { name?: unknown } };
  return `${kind} ${typeof metadata?.name === 'string' && metadata.name !== UNKNOWN ? metadata.name : name}`;
}

/** Sentences that name a component's changes as an operator would, and the resources that they account for. */
interface Explanation {
  readonly sentences: readonly string[];
  readonly covers?: (resource: Resource) => boolean;
}

const isNewAdminCertificate = ({ type, name, parent, operation }: Resource): boolean =>
  operation !== 'same' && type.startsWith('tls:') && name === adminCertificateName(nameOf(parent));

function explainKubeconfig(_owner: Resource, parts: readonly Resource[]): Explanation {
  const replaced = parts.filter(isNewAdminCertificate).map(({ kind }) => kind);
  if (replaced.length === 0) return { sentences: [] };
  return {
    sentences: [
      replaced.includes('PrivateKey')
        ? 'the admin kubeconfig is rotated, so hand out the new one'
        : "the admin kubeconfig's certificate is renewed",
    ],
    covers: isNewAdminCertificate,
  };
}

function explainSshKey(owner: Resource, parts: readonly Resource[]): Explanation {
  const isRotated = owner.type === componentType('SshAccess') && parts.some(({ operation }) => operation === 'create');
  return isRotated ? { sentences: ["the stack's SSH key is rotated"], covers: () => true } : { sentences: [] };
}

function explainRabbitMq(owner: Resource, _parts: readonly Resource[], resources: Resources): Explanation {
  const gate = resources.steps('Gate').find(({ parent }) => parent === owner.urn);
  if (!gate) return { sentences: [] };
  const claim = resources.steps('Claim').find(({ parent, before, after }) => parent === owner.urn && before && after);
  const { added = [], removed = [] } = (owner.outputs as Partial<RabbitMqPreview>).definitions ?? {};
  const restarts = restartsBrokers(resources, gate);
  const resizes = shift('volume size', claim?.before?.sizeGiB, claim?.after?.sizeGiB, 'GiB');
  const scales = shift('replicas', gate.before?.replicas, gate.after?.replicas);
  return {
    sentences: [
      ...shift('version', gate.before?.version, gate.after?.version),
      ...scales,
      ...resizes,
      ...(added.length > 0 ? [`adds ${added.join(', ')}`] : []),
      ...(removed.length > 0 ? [`no longer declares ${removed.join(', ')}`] : []),
      ...(restarts ? ['the brokers restart one at a time'] : []),
    ],
    covers: ({ type, kind }) =>
      (restarts && ['StatefulSet', 'Secret', 'ConfigMap'].includes(kind)) ||
      (type === stepType('Claim') && resizes.length + scales.length > 0),
  };
}

function explainCharts(_owner: Resource, parts: readonly Resource[]): Explanation {
  const upgraded = parts.filter(
    ({ type, before, after }) =>
      type.startsWith('kubernetes:helm') && before && after && before.version !== after.version,
  );
  return {
    sentences: upgraded.flatMap(({ name, before, after }) =>
      shift(`the chart ${name}`, before?.version as string, after?.version as string),
    ),
    covers: (resource) => upgraded.includes(resource),
  };
}

const VERBS: Record<Operation, string> = { create: 'adds', update: 'updates', replace: 'replaces', delete: 'removes' };

/** A new kubeconfig updates every step and provider that takes it, which changes nothing in the cluster. */
function isRecheck({ type, operation, before, after }: Resource): boolean {
  if (operation !== 'update') return false;
  const takesKubeconfig = type.startsWith(STEP_TYPE_PREFIX) || type === 'pulumi:providers:kubernetes';
  const onlyKubeconfig = isDeepStrictEqual({ ...before, kubeconfig: '' }, { ...after, kubeconfig: '' });
  return takesKubeconfig && after?.kubeconfig !== undefined && onlyKubeconfig;
}

function describe(resources: Resources, owner: Resource, parts: readonly Resource[]): string[] {
  const label = owner.type === componentType(owner.kind as ComponentKind) && COMPONENTS[owner.kind as ComponentKind];
  const namesItself = label && label.toLowerCase().split(' ').includes(owner.name);
  const title = namesItself ? label : `${label || owner.kind} ${owner.name}`;
  if (owner.operation === 'create') return [`${title}: added`];
  if (owner.operation === 'delete') return [`${title}: removed`];

  const explanations = [explainKubeconfig, explainSshKey, explainRabbitMq, explainCharts].map((explain) =>
    explain(owner, parts, resources),
  );
  const hasNewKubeconfig = resources.all.some(isNewAdminCertificate);
  const rest = parts.filter(
    (part) => !(hasNewKubeconfig && isRecheck(part)) && !explanations.some(({ covers }) => covers?.(part)),
  );
  const operations = [...groupBy(rest, ({ operation }) => operation)].flatMap(([operation, group]) => {
    const labels = new Set(group.flatMap((part) => labelOf(part) ?? []));
    return labels.size > 0 ? `${VERBS[operation as Operation]} ${nameList([...labels].sort(byName))}` : [];
  });
  const sentences = [...explanations.flatMap((explanation) => explanation.sentences), ...operations];
  return sentences.length > 0 ? [`${title}: ${sentences.join('; ')}`] : [];
}

const MOVED = "The stack's steps will load their code from its new location. This changes only the state.";

export function otherChanges(
  resources: Resources,
  clusters: readonly Cluster[],
  machines: readonly Machine[],
  stages: readonly Stage[],
): string[] {
  const staged = new Set(stages.flatMap(({ nodes }) => nodes.map(({ name }) => name)));
  const live = liveNodeChanges(resources, machines).filter(([name]) => !staged.has(name));
  const described = new Set([...staged, ...live.map(([name]) => name)]);
  const describedSteps = new Set(
    [
      ...machines.filter(({ name }) => described.has(name)).map(({ vm }) => vm),
      ...clusters.flatMap(({ members }) => members.filter((member) => described.has(latest(member).node.name))),
    ].map(({ parent, name }) => `${parent} ${name}`),
  );
  const isDescribed = ({ type, parent, name }: Resource): boolean =>
    describedSteps.has(`${parent} ${(type === SCRIPT_TYPE && parseScriptName(name)?.stepName) || name}`);

  const changed = resources.all.filter(({ operation, type }) => operation !== 'same' && type !== STACK_TYPE);
  const rest = changed.filter(
    (one) => one.type !== componentType('VmPool') && !isDescribed(one) && !hasOnlyMoved(one.before, one.after),
  );
  const lines = [...groupBy(rest, (resource) => ownerOf(resources, resource).urn)].flatMap(([urn, parts]) =>
    describe(resources, resources.get(urn) as Resource, parts),
  );
  const hasMoved = changed.some(({ before, after }) => hasOnlyMoved(before, after));
  return [...sharedLines(live), ...lines.sort(), ...(hasMoved ? [MOVED] : [])];
}
