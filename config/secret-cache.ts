// Whenever a run adds a secret, Pulumi's engine 3.248 encrypts the state's secrets anew, and its cache keeps every copy.
// So its memory grows with the square of the nodes. The cache spares only calls to Pulumi Cloud's encryption service.
import * as pulumi from '@pulumi/pulumi';

const VARIABLE = 'PULUMI_DISABLE_SECRET_CACHE';
const MANY_NODES = 30;

/** Returns the variable that turns the cache off, if a passphrase shows that the secrets are encrypted locally. */
export function withoutSecretCache(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return env.PULUMI_CONFIG_PASSPHRASE || env.PULUMI_CONFIG_PASSPHRASE_FILE ? { [VARIABLE]: 'true' } : {};
}

/** A program can't change its engine's settings, so plain `pulumi` gets a warning. */
export function warnOfSecretCache(nodes: number): void {
  // Self-managed backends have just this one organization.
  if (nodes < MANY_NODES || process.env[VARIABLE] || pulumi.getOrganization() !== 'organization') return;
  void pulumi.log.warn(
    `With ${nodes} nodes, Pulumi may take many GiB of memory in a run that changes them all. Set ${VARIABLE}=true to prevent that.`,
  );
}
