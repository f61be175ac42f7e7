// Previews today's program on a state, and returns the harm and the stack's outputs.
import { engineHarm, pluginHarm, stepHarm, withIgnored } from './harm';
import {
  type Declared,
  hash,
  isStep,
  kindOf,
  nameOf,
  type Options,
  providerFrom,
  runProgram,
  type Saved,
  type State,
} from './program';
import { followUpgradeSteps } from './upgrade-steps';

/** By their paths, such as `rabbitmq.tls`. A null removes the key. */
export function applyEdits(config: any, edits: object) {
  for (const [path, value] of Object.entries(edits)) {
    const keys = `proxmox-eksd:${path}`.split('.');
    const parent = keys.slice(0, -1).reduce((section, key) => (section[key] ??= {}), config);
    if (value === null) delete parent[keys.at(-1)];
    else parent[keys.at(-1)] = value;
  }
}

export async function open(stack: string, { resources }: State, edits = {}) {
  const unclaimed = new Map(resources.map((saved) => [saved.urn, saved]));
  const harm: string[] = [];
  const report = ({ type, urn }: Declared, reasons: Iterable<string>) =>
    harm.push(...[...reasons].map((reason) => `${kindOf(type)} ${nameOf(urn)} ${reason}`));

  async function apply(declared: Declared, options: Options): Promise<Saved> {
    const saved = [declared.urn, ...options.aliases].map((urn) => unclaimed.get(urn)).find(Boolean);
    unclaimed.delete(saved?.urn);
    const inputs = saved ? withIgnored(saved.inputs, declared.inputs, options) : declared.inputs;
    const resource = { ...declared, inputs, id: saved?.id ?? hash(declared.urn) };
    if (saved) report(resource, engineHarm(saved, resource, options));
    if (isStep(resource.type)) {
      const step = await stepHarm(saved, resource);
      report(resource, step.harm);
      return { ...resource, outputs: step.outputs };
    }
    if (saved) report(resource, pluginHarm(saved, inputs));
    return { ...resource, computed: saved?.computed };
  }

  const outputs = await runProgram(stack, resources, apply, (config) => {
    followUpgradeSteps(config);
    applyEdits(config, edits);
  });
  for (const saved of unclaimed.values()) report(saved, saved.retainOnDelete ? [] : ['is deleted']);
  // A refresh or a destroy runs no program, so it loads each step's code by the line in state.
  for (const { inputs } of resources.filter(({ type }) => isStep(type))) providerFrom(inputs.__provider);
  return { harm: harm.sort(), outputs };
}
