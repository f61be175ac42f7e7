import { quote } from './script';

/** A machine as OpenSSH's client needs it. Its private keys come from an agent. */
export interface Destination {
  readonly host: string;
  readonly port?: number;
  readonly user: string;
  readonly hostKey?: string;
  readonly bastion?: Destination;
}

export const shellLine = (words: readonly string[]): string =>
  words.map((word) => (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : quote(word))).join(' ');

/** Trusts the pinned host keys and no others, with no known_hosts file. It needs OpenSSH 8.5 or later. */
export function pinningOptions(
  { host, hostKey = '', bastion }: Destination,
  forBastion: readonly string[] = [],
): string[] {
  // Drops the key's comment, because OpenSSH would expand any % and $ in it.
  const key = /^[\w@.-]+ [A-Za-z0-9+/]+=*/.exec(hostKey)?.[0];
  if (!key) throw new Error(`No host key is pinned for ${host}`);
  const jump = bastion && ['ssh', ...sshArguments(bastion, [...forBastion, '-W', '%h:%p'])];
  return [
    'StrictHostKeyChecking=yes',
    'UserKnownHostsFile=/dev/null',
    'GlobalKnownHostsFile=/dev/null',
    `KnownHostsCommand=/usr/bin/env echo * ${key}`,
    ...(jump ? [`ProxyCommand=${shellLine(jump)}`] : []),
  ].flatMap((option) => ['-o', option]);
}

/** `options` apply to the bastion too. */
export function sshArguments(destination: Destination, options: readonly string[]): string[] {
  const { host, port = 22, user } = destination;
  return [...options, ...pinningOptions(destination, options), '-p', `${port}`, '-l', user, '--', host];
}
