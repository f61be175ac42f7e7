// Pulumi takes an empty passphrase without a word, and an unset secret of a CI system arrives as an empty variable.
import { createDecipheriv, pbkdf2Sync } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as pulumi from '@pulumi/pulumi';
import { decode } from 'whatwg-encoding';
import { parseDocument } from 'yaml';
import { savedOutputs } from '../components/core/outputs';

/** The keys of a stack file that say how its secrets are encrypted. */
export interface Encryption {
  readonly secretsprovider?: string;
  readonly encryptionsalt?: string;
}

/** Undefined if Pulumi would ask at the terminal. `dir` is where Pulumi runs. */
export function passphraseIn(env: NodeJS.ProcessEnv, dir: string): string | undefined {
  const file = env.PULUMI_CONFIG_PASSPHRASE_FILE && resolve(dir, env.PULUMI_CONFIG_PASSPHRASE_FILE);
  // A pipe can be read only once, and that is Pulumi's to do.
  const isReadable = file && statSync(file, { throwIfNoEntry: false })?.isFile();
  return env.PULUMI_CONFIG_PASSPHRASE ?? (isReadable ? readFileSync(file, 'utf8').trim() : undefined);
}

const TAG_BYTES = 16;

/** An `encryptionsalt` is `v1:SALT:v1:NONCE:MESSAGE`. The message is "pulumi", encrypted with the passphrase. */
function opensWithEmptyPassphrase(encryptionsalt: string): boolean {
  const parts = encryptionsalt.split(':');
  const part = (index: number): Buffer => Buffer.from(parts[index] ?? '', 'base64');
  const key = pbkdf2Sync('', part(1), 1_000_000, 32, 'sha256');
  try {
    return (
      createDecipheriv('aes-256-gcm', key, part(3)).update(part(4).subarray(0, -TAG_BYTES)).toString() === 'pulumi'
    );
  } catch {
    return false;
  }
}

/** Without a secrets provider of its own, a stack in a self-managed backend has a passphrase, and one in Pulumi Cloud none. */
export function hasEmptyPassphrase(
  { secretsprovider = 'passphrase', encryptionsalt }: Encryption,
  given: string | undefined,
  isSelfManaged: boolean,
): boolean {
  if (given || secretsprovider !== 'passphrase') return false;
  if (given === '' && isSelfManaged) return true;
  return encryptionsalt !== undefined && opensWithEmptyPassphrase(encryptionsalt);
}

function readYaml<T>(file: string): Partial<T> {
  return existsSync(file) ? { ...(parseDocument(decode(readFileSync(file), 'UTF-8')).toJS() as T) } : {};
}

/** Pulumi tells a program neither its secrets provider nor its stack file, so this looks where Pulumi does. */
function encryptionOf(stack: string, dir: string): Encryption {
  const extension = ['.yaml', '.yml'].find((candidate) => existsSync(join(dir, `Pulumi${candidate}`)));
  if (!extension) return dirname(dir) === dir ? {} : encryptionOf(stack, dirname(dir));
  const { stackConfigDir = '' } = readYaml<{ stackConfigDir: string }>(join(dir, `Pulumi${extension}`));
  return readYaml<Encryption>(join(dir, stackConfigDir, `Pulumi.${stack}${extension}`));
}

async function refuseIfNew(): Promise<pulumi.Resource[]> {
  const isNew = (await savedOutputs<object | undefined>()).every((outputs = {}) => Object.keys(outputs).length === 0);
  const fault = "The stack's passphrase is empty, so whoever can read its state can read every secret in it";
  const remedy = 'Set one with `pulumi stack change-secrets-provider passphrase`';
  if (isNew && !pulumi.runtime.isDryRun()) throw new pulumi.RunError(`${fault}. Nothing was created. ${remedy}.`);
  await pulumi.log.warn(`${fault}. ${remedy}${isNew ? '; until then, `up` refuses to create anything' : ''}.`);
  return [];
}

/** Keeps a new stack from storing keys under an empty passphrase. A stack that has resources gets only a warning. */
export function guardPassphrase(): void {
  const given = passphraseIn(process.env, process.cwd());
  if (given) return;
  // Self-managed backends have just this one organization.
  const isSelfManaged = pulumi.getOrganization() === 'organization';
  if (!hasEmptyPassphrase(encryptionOf(pulumi.getStack(), process.cwd()), given, isSelfManaged)) return;

  // Reading the state takes a while, so every resource waits for the verdict.
  const dependsOn = [refuseIfNew() as Promise<never>];
  pulumi.runtime.registerStackTransformation(({ props, opts }) => ({
    props,
    opts: pulumi.mergeOptions(opts, { dependsOn }),
  }));
}
