import * as pulumi from '@pulumi/pulumi';

export interface SshHop {
  readonly host: string;
  /** Default: 22. */
  readonly port?: number;
  readonly user: string;
  readonly privateKey: string;
  /** One public key line, such as `ssh-ed25519 AAAA…`. Default: the key that the machine has at the first login. */
  readonly hostKey?: string;
}

export interface SshLogin extends SshHop {
  readonly bastion?: SshHop;
}

export interface SshHopArgs extends Omit<SshHop, 'privateKey' | 'hostKey'> {
  readonly privateKey: pulumi.Input<string>;
  readonly hostKey?: pulumi.Input<string>;
}

/** The user needs passwordless sudo. */
export interface SshConnection extends SshHopArgs {
  readonly bastion?: SshHopArgs;
}

export function resolveLogin<T extends SshHopArgs>(connection: T): pulumi.Output<SshLogin> {
  return pulumi.secret<SshHopArgs>(connection);
}
