// The plan's "Other changes": whatever keeps the nodes in service, with one line for each component.
import { isDeepStrictEqual } from 'node:util';
import {
  COMPONENTS,
  ComponentKind,
  STEP_TYPE_PREFIX,
  componentType,
  parseScriptName,
  restorePrefix,
} from '../../lib/contracts/names';
import { NODE_SCRIPTS } from '../../lib/contracts/steps';
import { accessChanges } from './access';
import { explainAddons } from './addons';
import { caRotationChanges, isOfCaRotation } from './ca-rotation';
import { chartOf, explainCharts } from './charts';
import { Cluster } from './clusters';
import { updatesOnly } from './diff';
import { explainEncryption } from './encryption';
import type { Explain, Explanation } from './explanation';
import { explainServingCertificates } from './kubelet-certificates';
import { Machine, hardwareShifts } from './machines';
import { explainNewKubeconfig, explainPublishedKeys, onlyTakesKubeconfig } from './new-keys';
import { isOfNodeSettings, nodeSettingsChanges } from './node-settings';
import { loweredCounters } from './patching';
import { explainRabbitMq } from './rabbitmq';
import { Resource, Resources, SCRIPT_TYPE, STACK_TYPE, UNKNOWN, VM_TYPE, hasOnlyMoved, nameOf } from './resources';
import { isNewAdminCertificate, isNewSshKey, sideEffectsIn, wordsOf } from './side-effects';
import { isFrozenOrItsProvider } from './trips';
import { Operation, Stage } from './types';
import { byName, groupBy, nameList, sharedLines, withAnd } from './words';

/** The changes to nodes that need no drain, each with the node's name. */
function liveNodeChanges(resources: Resources, machines: readonly Machine[]): [string, string][] {
  const metadata = resources.steps('Node').flatMap(({ before, after }): [string, string][] => {
    if (!before || !after) return [];
    const changed = (['labels', 'taints'] as const).filter((key) => !isDeepStrictEqual(before[key], after[key]));
    return changed.length > 0 ? [[after.node.name, `new ${changed.join(' and ')}`]] : [];
  });
  const hardware = machines.map((machine): [string, string] => [machine.name, hardwareShifts(machine).join(', ')]);
  return [...hardware.filter(([, text]) => text), ...metadata, ...loweredCounters(resources)];
}

function ownerOf(resources: Resources, resource: Resource): Resource {
  const parent = resources.get(resource.parent);
  return parent && parent.type !== STACK_TYPE ? ownerOf(resources, parent) : resource;
}

function scriptLabel({ name, parent, operation }: Resource): string | undefined {
  const script = parseScriptName(name)?.script;
  // No script runs when its resource is deleted. Other sections describe a restore, and the joins that follow it.
  if (operation === 'delete' || script === 'join' || name.startsWith(restorePrefix(nameOf(parent)))) return undefined;
  return script ? NODE_SCRIPTS[script].label : `the script ${name}`;
}

/** Returns undefined for a change that an operator wouldn't notice, such as that of a step that only checks or waits. */
function labelOf(resource: Resource): string | undefined {
  const { type, kind, name, before, after } = resource;
  if (type.startsWith(STEP_TYPE_PREFIX)) return wordsOf(resource)?.label;
  if (type === SCRIPT_TYPE) return scriptLabel(resource);
  if (type === VM_TYPE) return `VM ${name}`;
  if (type.startsWith('proxmoxve:download/')) return 'the downloaded image';
  if (type.startsWith('pulumi:providers:')) return before && after && `the ${kind}'s settings`;
  if (type.startsWith('kubernetes:helm')) return chartOf(resource);
  const { metadata } = (after ?? before ?? {}) as { metadata?: { name?: unknown } };
  return `${kind} ${typeof metadata?.name === 'string' && metadata.name !== UNKNOWN ? metadata.name : name}`;
}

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

function explainSshKey(_owner: Resource, parts: readonly Resource[]): Explanation {
  return parts.some(isNewSshKey)
    ? { sentences: ["the stack's SSH key is rotated on every node"], covers: () => true }
    : { sentences: [] };
}

function explainDefaultClass(_owner: Resource, parts: readonly Resource[], resources: Resources): Explanation {
  const step = resources.steps('DefaultClass').find(({ urn }) => parts.some((part) => part.urn === urn));
  if (!step || updatesOnly(step, /^kubeconfig$/) || onlyTakesKubeconfig(step, resources)) return { sentences: [] };
  return {
    sentences: [
      step.after
        ? `${step.after.className} becomes the default StorageClass, unless the cluster has one`
        : `${step.before?.className} is no longer the default StorageClass`,
    ],
  };
}

const EXPLANATIONS: readonly Explain[] = [
  explainKubeconfig,
  explainNewKubeconfig,
  explainPublishedKeys,
  explainSshKey,
  explainServingCertificates,
  explainEncryption,
  explainDefaultClass,
  explainAddons,
  explainRabbitMq,
  explainCharts,
];

const VERBS: Record<Operation, string> = { create: 'adds', update: 'updates', replace: 'replaces', delete: 'removes' };

function describe(resources: Resources, owner: Resource, parts: readonly Resource[]): string[] {
  const label = owner.type === componentType(owner.kind as ComponentKind) && COMPONENTS[owner.kind as ComponentKind];
  const namesItself = label && label.toLowerCase().replace('-', '').split(' ').includes(owner.name);
  const title = namesItself ? label : `${label || owner.kind} ${owner.name}`;
  if (label === COMPONENTS.ClusterAccess) return accessChanges(parts, resources).map((line) => `${title}: ${line}`);
  // The add-ons are named one by one, even when their whole section comes or goes.
  if (owner.kind !== 'ClusterAddons') {
    if (owner.operation === 'create') return [`${title}: added`];
    if (owner.operation === 'delete') return [`${title}: removed`];
  }

  const explanations = EXPLANATIONS.map((explain) => explain(owner, parts, resources));
  const rest = parts.filter((part) => !explanations.some(({ covers }) => covers?.(part)));
  const operations = [...groupBy(rest, ({ operation }) => operation)].flatMap(([operation, group]) => {
    const labels = new Set(group.flatMap((part) => labelOf(part) ?? []));
    return labels.size > 0 ? `${VERBS[operation as Operation]} ${withAnd(nameList([...labels].sort(byName)))}` : [];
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
  const isSideEffect = sideEffectsIn(resources, clusters, machines, described);

  const changed = resources.all.filter(({ operation, type }) => operation !== 'same' && type !== STACK_TYPE);
  const rest = changed
    .filter(
      (one) =>
        one.type !== componentType('VmPool') &&
        !isOfNodeSettings(one) &&
        !isFrozenOrItsProvider(one) &&
        !isOfCaRotation(resources, one),
    )
    .filter((one) => !isSideEffect(one) && !hasOnlyMoved(one.before, one.after));
  const lines = [...groupBy(rest, (resource) => ownerOf(resources, resource).urn)].flatMap(([urn, parts]) =>
    describe(resources, resources.get(urn) as Resource, parts),
  );
  const hasMoved = changed.some(({ before, after }) => hasOnlyMoved(before, after));
  const ofNodes = [...sharedLines(live), ...nodeSettingsChanges(resources, machines)];
  return [...ofNodes, ...caRotationChanges(resources), ...lines.sort(), ...(hasMoved ? [MOVED] : [])];
}
