// Adds a stack to a project, and makes the project if there is none.
import { join, resolve } from 'node:path';
import type { Problem, StackConfig } from '../../config/tooling';
import { TOKEN_VARIABLE } from '../../lib/proxmox/api';
import { SavedStack } from '../../lib/pulumi/saved-stack';
import { ConfigError } from '../client/errors';
import { diagnose, type Diagnosis } from '../inspect/doctor';
import { StackFile } from '../stack-file';
import { caInProject, connect } from './connect';
import { exampleDraft, surveyedDraft } from './draft';
import { type Flags, type Given, merged, readGiven, type Sections, valueAt } from './options';
import { newStack, type NewStack, nextCommands, writeFiles } from './project';
import { type Prompts, Questions } from './questions';
import { readSiblings } from './siblings';
import { stackText } from './stack-text';

export interface InitRequest {
  readonly dir: string;
  readonly stack: string;
  readonly packageDir: string;
  readonly flags: Flags;
  readonly env: NodeJS.ProcessEnv;
  /** This is absent without a terminal. */
  readonly prompts?: Prompts;
}

export interface InitResult {
  /** The files that were written, with the stack file last. */
  readonly files: readonly string[];
  readonly settings: Sections;
  readonly notes: readonly string[];
  readonly nextCommands: string;
  /** This is absent without an endpoint, and while the stack lacks a secret. */
  readonly diagnosis?: Diagnosis;
}

/** Writes nothing unless the new stack file is valid. */
export async function init({
  dir,
  stack: fullName,
  packageDir,
  flags,
  env,
  prompts,
}: InitRequest): Promise<InitResult> {
  const stack = newStack(dir, fullName, packageDir);
  const siblings = readSiblings(stack.project);
  const given = withSiblingsSite(stack, flags, siblings);
  const { endpoint } = given.options;
  const connection = flags.endpoint && endpoint ? await connect(endpoint, given.options, env, prompts) : undefined;
  const draft = connection
    ? await surveyedDraft(stack, given, siblings, connection.api, new Questions(prompts))
    : await exampleDraft(stack, given, siblings);

  const caFile = connection?.caFile ?? given.options.caFile;
  const withCa = (path?: string): Sections => merged(draft.settings, path ? { proxmox: { caFile: path } } : {});
  const { config, missingSecrets } = checked(stack, stackText(stack, withCa(caFile)));
  const ca = caFile ? caInProject(dir, caFile) : undefined;
  const settings = withCa(ca?.path);
  const files = writeFiles(dir, [
    ...stack.projectFiles,
    ...(ca?.text ? [[join(dir, ca.path), ca.text] as const] : []),
    [stack.file, stackText(stack, settings)],
  ]);

  const notes = [...draft.notes, ...missingSecrets.map(({ path, message }) => `${path} ${message}.`)];
  if (ca && process.platform !== 'linux')
    notes.push(`On this system, also add ${ca.path} to the system's trusted CAs.`);
  const context = {
    dir,
    env: { ...env, [TOKEN_VARIABLE]: connection?.apiToken },
    secrets: {},
    saved: new SavedStack(),
  };
  const diagnosis = connection && config && (await diagnose({ ...context, settings: config }));
  return { files, settings, notes, diagnosis, nextCommands: nextCommands(dir, fullName) };
}

/** Unless told otherwise, a stack trusts the CA and joins the network of the siblings that are on the same Proxmox. */
function withSiblingsSite({ project }: NewStack, flags: Flags, siblings: readonly Sections[]): Given {
  const given = readGiven(project, flags);
  const { endpoint, caFile, insecure, bridge, vlan, subnet, gateway } = given.options;
  const originOf = (url: unknown): string | undefined => URL.parse(String(url))?.origin;
  const beside = siblings.filter(
    (other) => endpoint && originOf(valueAt(other, 'proxmox.endpoint')) === originOf(endpoint),
  );
  const agreed = (key: string): unknown => {
    const values = beside.map((other) => valueAt(other, key));
    return values.every((value) => JSON.stringify(value) === JSON.stringify(values[0])) ? values[0] : undefined;
  };
  const theirCa = caFile || insecure ? undefined : agreed('proxmox.cafile');
  const joins = agreed('network.subnet') && !(bridge ?? vlan ?? subnet ?? gateway);
  const keys = joins ? (['bridge', 'vlan', 'subnet', 'gateway', 'dns'] as const) : [];
  const network = keys.map((key): [string, unknown] => [key, given.options[key] ?? agreed(`network.${key}`)]);
  const theirs = {
    ...Object.fromEntries(network),
    ...(typeof theirCa === 'string' && { caFile: resolve(project.dir, theirCa) }),
  };
  return readGiven(project, { ...flags, ...theirs });
}

/** A secret can be set only once the stack exists, so one that is missing is no reason to refuse. */
function checked(stack: NewStack, text: string): { config?: StackConfig; missingSecrets: readonly Problem[] } {
  try {
    return { config: new StackFile(stack.project, stack.file, Buffer.from(text)).check(), missingSecrets: [] };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const others = error.problems.filter(({ message }) => !message.includes('set the secret'));
    if (others.length > 0) throw new ConfigError('The stack file that init would write', others);
    return { missingSecrets: error.problems };
  }
}
