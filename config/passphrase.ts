// Pulumi silently accepts an empty passphrase, and a CI system passes an unset secret as an empty variable.
import { createDecipheriv, pbkdf2Sync } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as pulumi from '@pulumi/pulumi';
import { readStackFiles } from './stack-file';

/** The keys of a stack file that say how its secrets are encrypted. */
export interface Encryption {
  readonly secretsprovider?: string;
  readonly encryptionsalt?: string;
}

/** Returns undefined if Pulumi would ask for the passphrase at the terminal. `dir` is where Pulumi runs. */
export function passphraseIn(env: NodeJS.ProcessEnv, dir: string): string | undefined {
  const file = env.PULUMI_CONFIG_PASSPHRASE_FILE && resolve(dir, env.PULUMI_CONFIG_PASSPHRASE_FILE);
  // A pipe can be read only once, so it is left for Pulumi.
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

/** By default, a stack in a self-managed backend has a passphrase, and a stack in Pulumi Cloud has none. */
export function hasEmptyPassphrase(
  { secretsprovider = 'passphrase', encryptionsalt }: Encryption,
  given: string | undefined,
  isSelfManaged: boolean,
): boolean {
  if (given || secretsprovider !== 'passphrase') return false;
  if (given === '' && isSelfManaged) return true;
  return encryptionsalt !== undefined && opensWithEmptyPassphrase(encryptionsalt);
}

/** Keeps `up` from storing keys under an empty passphrase. A preview stores nothing, so it only warns. */
export function guardPassphrase(): void {
  const given = passphraseIn(process.env, process.cwd());
  if (given) return;
  // Self-managed backends have just this one organization.
  const isSelfManaged = pulumi.getOrganization() === 'organization';
  const [encryption = {}] = readStackFiles(pulumi.getStack(), process.cwd()).documents;
  if (!hasEmptyPassphrase(encryption, given, isSelfManaged)) return;
  const message =
    "The stack's passphrase is empty, so whoever can read its state can read every secret in it. `up` refuses to " +
    'run until you set one, with `pulumi stack change-secrets-provider passphrase`.';
  if (!pulumi.runtime.isDryRun()) throw new pulumi.RunError(message);
  void pulumi.log.warn(message);
}
