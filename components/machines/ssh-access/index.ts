import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';
import { z } from 'zod';
import { readSettings } from '../../../lib/schema/read';
import type { SshConnection, SshHopArgs } from '../../../lib/ssh/connection';
import { bastionKeyRule, sshSchema } from './settings';

export interface SshAccessArgs extends z.input<typeof sshSchema> {
  /** The private key with which to log in to the bastion. */
  readonly bastionPrivateKey?: pulumi.Input<string>;
}

/** Generates the stack's SSH key, and describes how to reach the nodes, directly or through a bastion. */
export class SshAccess extends pulumi.ComponentResource {
  readonly user: string;
  readonly privateKey: pulumi.Output<string>;
  readonly publicKey: pulumi.Output<string>;
  readonly authorizedKeys: readonly string[];
  readonly rotation: number;
  /** The key from before the last rotation. Pulumi logs in with it to install the new key. */
  readonly previousPrivateKey?: pulumi.Output<string>;
  readonly bastion?: SshHopArgs;

  constructor(name: string, args: SshAccessArgs = {}, options?: pulumi.ComponentResourceOptions) {
    const { bastionPrivateKey, ...plain } = args;
    const settings = readSettings(`SshAccess "${name}"`, sshSchema, plain, [
      (parsed) => bastionKeyRule(parsed, bastionPrivateKey !== undefined),
    ]);
    super('proxmox-eksd:index:SshAccess', name, {}, options);

    const keyOf = (rotation: number): tls.PrivateKey =>
      new tls.PrivateKey(`${name}-key-${rotation}`, { algorithm: 'ED25519' }, { parent: this });
    const key = keyOf(settings.rotate);
    this.user = settings.user;
    this.privateKey = key.privateKeyOpenssh;
    this.publicKey = key.publicKeyOpenssh.apply((line) => line.trim());
    this.authorizedKeys = settings.authorizedKeys.flatMap((lines) => lines.split('\n'));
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
