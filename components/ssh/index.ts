import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';
import { z } from 'zod';
import { counter, dnsName, integer, matching, parsed } from '../settings/fields';
import type { Problem } from '../settings/problems';
import { readSettings } from '../settings/read';
import type { SshConnection, SshHopArgs } from './connection';

const userName = matching(/^[a-z_][a-z0-9_.-]{0,31}$/i, 'a Linux user name');
const KEY_LINE = /^(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+|sk-[\w.@-]+)[ \t]+[A-Za-z0-9+/]+=*(?:[ \t]\P{Cc}*)?$/u;

/** Never echoed, since people paste the private key by mistake. */
export const publicKey = parsed(
  (text) => KEY_LINE.exec(text)?.[0].replace(/\s+/g, ' '),
  'one public key line, such as ssh-ed25519 AAAA…',
  false,
);

export const sshSchema = z.object({
  /** The account that cloud-init makes. @edit rebuild */
  user: userName.default('eksd'),
  /** Further keys that may log in to every node. Keys added on a node by hand don't last. @edit live */
  authorizedKeys: z.array(publicKey).default([]),
  /** Raise by one to replace the stack's own key on every node. @edit live */
  rotate: counter,
  /** A jump host for SSH, and for the calls to Kubernetes and etcd that join, drain and remove nodes. @edit live */
  bastion: z
    .object({
      /** Its name or address. */
      host: dnsName,
      /** Its SSH port. */
      port: integer(1, 65535).default(22),
      /** The account that takes the secret `bastionPrivateKey`. */
      user: userName,
      /** Its public host key, as one line. No step can pin it, since the first contact already goes through the bastion. */
      hostKey: publicKey,
    })
    .optional(),
});

export interface SshAccessArgs extends z.input<typeof sshSchema> {
  /** The key that the bastion accepts. */
  readonly bastionPrivateKey?: pulumi.Input<string>;
}

export function* bastionKeyRule(settings: z.output<typeof sshSchema>, hasKey: boolean): Iterable<Problem> {
  if (settings.bastion && !hasKey) {
    yield { path: 'bastion', message: 'has no key to log in with; set the secret bastionPrivateKey' };
  }
}

/** The stack's own SSH key, and the way to the nodes. */
export class SshAccess extends pulumi.ComponentResource {
  readonly user: string;
  readonly privateKey: pulumi.Output<string>;
  readonly publicKey: pulumi.Output<string>;
  readonly authorizedKeys: readonly string[];
  readonly rotation: number;
  /** The key before the last rotation, which is what lets the new one in. */
  readonly previousPrivateKey?: pulumi.Output<string>;
  readonly bastion?: SshHopArgs;

  constructor(name: string, args: SshAccessArgs = {}, options?: pulumi.ComponentResourceOptions) {
    const { bastionPrivateKey, ...plain } = args;
    const settings = readSettings(`SshAccess "${name}"`, sshSchema, plain, [
      (parsedSettings) => bastionKeyRule(parsedSettings, bastionPrivateKey !== undefined),
    ]);
    super('proxmox-eksd:index:SshAccess', name, {}, options);

    const keyOf = (rotation: number): tls.PrivateKey =>
      new tls.PrivateKey(`${name}-key-${rotation}`, { algorithm: 'ED25519' }, { parent: this });
    const key = keyOf(settings.rotate);
    this.user = settings.user;
    this.privateKey = key.privateKeyOpenssh;
    this.publicKey = key.publicKeyOpenssh.apply((line) => line.trim());
    this.authorizedKeys = settings.authorizedKeys;
    this.rotation = settings.rotate;
    this.previousPrivateKey = settings.rotate > 0 ? keyOf(settings.rotate - 1).privateKeyOpenssh : undefined;
    this.bastion = settings.bastion && {
      ...settings.bastion,
      privateKey: pulumi.secret(bastionPrivateKey ?? '').apply((pem) => `${pem.replaceAll('\r', '').trim()}\n`),
    };
    this.registerOutputs({ publicKey: this.publicKey });
  }

  connectionTo(host: string): SshConnection {
    return { host, user: this.user, privateKey: this.privateKey, bastion: this.bastion };
  }
}
