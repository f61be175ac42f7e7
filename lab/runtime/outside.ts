import type { Argv } from '../processes';

// Set by `lab exec` to the process that called it, which is still in the machine's own network.
export const CALLER_VARIABLE = 'PROXMOX_EKSD_LAB_CALLER';

/** The variables that `lab exec` points at the lab's CA. */
export const TRUST_VARIABLES: readonly string[] = ['SSL_CERT_FILE', 'CURL_CA_BUNDLE', 'NODE_EXTRA_CA_CERTS'];

export function isInsideLab(): boolean {
  return process.env[CALLER_VARIABLE] !== undefined;
}

/** Builds fetch packages, so they need the machine's network and CAs even when a command in the lab asks for them. */
export function outsideLab(argv: Argv): Argv {
  if (!isInsideLab()) return argv;
  const unset = TRUST_VARIABLES.map((name) => `--unset=${name}`);
  return ['nsenter', `--target=${process.env[CALLER_VARIABLE]}`, '--net', 'env', ...unset, ...argv];
}
