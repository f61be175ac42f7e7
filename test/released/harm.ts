// Says what an update of one resource would disturb. The rules are those of Pulumi's engine and of each plugin.
import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Declared, kindOf, type Options, providerFrom, type Saved } from './program';

const partsOf = (path: string) => path.split(/[.[\]]+/).filter(Boolean);
const valueAt = (object: any, parts: string[]) => parts.reduce((value, key) => value?.[key], object);

function changed(olds: any, news: any, paths = Object.keys({ ...olds, ...news })) {
  return paths.filter((path) => !isDeepStrictEqual(valueAt(olds, partsOf(path)), valueAt(news, partsOf(path))));
}

/** The inputs as the engine hands them to a plugin. */
export function withIgnored(olds: any, news: any, { ignoreChanges }: Options) {
  const inputs = structuredClone(news);
  for (const parts of ignoreChanges.map(partsOf)) {
    const [parent, old] = [valueAt(inputs, parts.slice(0, -1)), valueAt(olds, parts)];
    if (parent && old === undefined) delete parent[parts.at(-1)];
    else if (parent) parent[parts.at(-1)] = old;
  }
  return inputs;
}

const OBJECT_NAME = ['kind', 'metadata.name', 'metadata.namespace'];
const ANY_INPUT = undefined;

/** The inputs whose change makes a plugin replace a resource. The first pattern that matches its type counts. */
const REPLACED_BY: [RegExp, string[] | typeof ANY_INPUT][] = [
  [/^pulumi:providers:kubernetes$/, ['clusterIdentifier', 'namespace']],
  [/^pulumi:providers:/, []],
  [/^command:/, ['triggers']],
  [/^proxmoxve:.*:VmLegacy$/, ['vmId', 'nodeName', 'clone', 'template', 'efiDisk']],
  [
    /^proxmoxve:.*:File$/,
    ['nodeName', 'datastoreId', 'contentType', 'fileName', 'url', 'checksum', 'checksumAlgorithm'],
  ],
  [/^kubernetes:helm/, ['name', 'namespace']],
  [/^kubernetes:.*:(ConfigMap|Secret)$/, [...OBJECT_NAME, 'data', 'binaryData', 'stringData', 'type']],
  [/^kubernetes:.*:StorageClass$/, [...OBJECT_NAME, 'provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode']],
  [/^kubernetes:.*RoleBinding$/, [...OBJECT_NAME, 'roleRef']],
  [/^kubernetes:.*:Service$/, [...OBJECT_NAME, 'spec.clusterIP', 'spec.type']],
  [/^kubernetes:.*:(Deployment|DaemonSet)$/, [...OBJECT_NAME, 'spec.selector']],
  [
    /^kubernetes:.*:StatefulSet$/,
    [...OBJECT_NAME, 'spec.selector', 'spec.serviceName', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates'],
  ],
  [/^kubernetes:/, OBJECT_NAME],
  [/^aws:/, ['name', 'namePrefix', 'path', 'url', 'bucket', 'key', 'region', 'role', 'policyArn']],
  [/./, ANY_INPUT],
];

export function engineHarm(saved: Saved, resource: Declared, { replaceOnChanges }: Options): string[] {
  const reasons = [
    ...changed(saved.inputs, resource.inputs, replaceOnChanges.includes('*') ? ANY_INPUT : replaceOnChanges),
    // The engine ignores a trigger that is added or removed.
    ...changed(saved, resource, saved.replacementTrigger && resource.replacementTrigger ? ['replacementTrigger'] : []),
    ...changed(saved, resource, ['provider']),
  ];
  return reasons.map((reason) => `is replaced (${reason})`);
}

export function* pluginHarm({ type, inputs: olds }: Saved, news: any): Iterable<string> {
  const said = (harm: string, paths?: string[]) => changed(olds, news, paths).map((path) => `${harm} (${path})`);
  yield* said('is replaced', REPLACED_BY.find(([pattern]) => pattern.test(type))[1]);

  if (type.startsWith('command:')) {
    // A script with an `update` command may run again. It leaves a node alone that has the revision it is given.
    if (olds.update === undefined) yield* said('runs a script again that must run only once');
    else yield* said('configures the node anew', ['stdin.revision']);
  } else if (kindOf(type) === 'VmLegacy') {
    yield* said('changes under its guest', ['name', 'started', 'disks', 'networkDevices', 'initialization']);
    if (!news.description.includes(olds.description)) yield 'loses the mark by which the stack knows it';
    if (!news.template && news.rebootAfterUpdate !== false) yield* said('is restarted');
  } else if (type.startsWith('kubernetes:helm')) {
    // The number of Cilium's operators is in no pod's template.
    const scaled = withIgnored(olds, news, { ignoreChanges: ['values.operator.replicas'] } as Options);
    yield* changed(olds, scaled, ['chart', 'version', 'values']).map((path) => `may restart its pods (${path})`);
  } else if (type.startsWith('kubernetes:')) {
    yield* said('restarts its pods', ['spec.template']);
  }
}

/** The steps that disturb something if they do any work at all. The others only wait, label, or add what is missing. */
const DISRUPTIVE_STEPS = {
  Drain: 'drains the node',
  VmRestart: 'restarts the VM',
  Join: 'joins the node again',
  Addons: 'enables the add-ons again',
  ImagePin: 'takes a newer image, which replaces the templates',
  TemplateBuild: 'builds the template again',
};

/** Asks today's code for the step itself. Without `saved`, the step is new. */
export async function stepHarm(saved: Saved | undefined, { type, inputs }: Declared) {
  const provider = providerFrom(inputs.__provider);
  const { failures = [] } = await provider.check(saved?.inputs ?? {}, inputs);
  const harm = failures.map(({ reason }) => `refuses: ${reason}`);
  const { changes = true, replaces = [] } = saved ? await provider.diff(saved.id, saved.outputs, inputs) : {};
  harm.push(...replaces.map((key) => `is replaced (${key})`));

  const disruption = DISRUPTIVE_STEPS[kindOf(type)];
  if (!changes || !disruption) return { harm, outputs: saved?.outputs };
  // A step with nothing to do is done before the event loop turns. Any other is waiting for the network.
  const work = saved ? provider.update(saved.id, saved.outputs, inputs) : provider.create(inputs);
  const done = await Promise.race([work.catch(() => undefined), setImmediate(undefined)]);
  return done ? { harm, outputs: done.outs } : { harm: [...harm, disruption], outputs: saved?.outputs };
}
