import * as pulumi from '@pulumi/pulumi';
import { savedStack } from '../../../lib/pulumi/outputs';
import { type InputsOf, Step } from '../../../lib/pulumi/step';
import { resolveLogin } from '../../../lib/ssh/connection';
import { firstContact, type Machine, remoteStep } from '../../../lib/ssh/remote-step';
import { script } from '../../../lib/ssh/script';
import type { SshAccess } from '../ssh-access';
import type { DiskSpec } from './reservation';
import { hostKeyCheck, type VmReference } from './vm-steps';

const ADD_KEY = script(__dirname, 'add-key', 60);
const GUEST = script(__dirname, 'guest', 1800);

export interface GuestArgs {
  readonly machine: Machine;
  readonly ssh: SshAccess;
  readonly keys: pulumi.Input<string>[];
  readonly disks: readonly DiskSpec[];
  /** Has attached and grown the disks. */
  readonly hardware: pulumi.Resource;
  readonly reference: InputsOf<VmReference>;
}

function withVerifiedKey(name: string, { machine, reference }: GuestArgs, parent: pulumi.Resource): Machine {
  const isPinned = pulumi.output(reference.incarnation).apply(async (incarnation) => {
    const contact = (await savedStack()).outputsOf<{ triggers?: string[] }>('Command', `${name}-contact`);
    return contact?.triggers?.[0] === incarnation;
  });
  const inputs = { ...reference, name: machine.name, login: resolveLogin(machine.connection), isPinned };
  const hostKey = new Step(hostKeyCheck, name, inputs, { parent }).result.apply((key) => key || undefined);
  return { ...machine, connection: { ...machine.connection, hostKey: hostKey as pulumi.Output<string> } };
}

/** Pins the host key, and keeps keys and file systems current. The machine it returns is usable once that is done. */
export function setUpGuest(name: string, args: GuestArgs, parent: pulumi.Resource): Machine {
  const { ssh, keys, disks, hardware } = args;
  const verified = withVerifiedKey(name, args, parent);
  const { machine, memo: bornWithKey } = firstContact(`${name}-contact`, verified, { parent }, `${ssh.rotation}`);
  const dependsOn = [hardware];

  const { previousPrivateKey } = ssh;
  if (previousPrivateKey) {
    const privateKey = bornWithKey.apply((key) => (key === `${ssh.rotation}` ? ssh.privateKey : previousPrivateKey));
    const step = {
      machine: { ...machine, connection: { ...machine.connection, privateKey } },
      script: ADD_KEY,
      values: pulumi.output({ ACCOUNT: ssh.user, KEY: ssh.publicKey }),
      once: true,
    };
    dependsOn.push(remoteStep(`${name}-key-${ssh.rotation}`, step, { parent }));
  }

  const mounted = disks.filter(({ mount }) => mount);
  const values = pulumi.output({
    ACCOUNT: ssh.user,
    KEYS: keys,
    SLOTS: mounted.map(({ slot }) => slot),
    MOUNTS: mounted.map(({ mount = '' }) => mount),
    // Unused, but makes the step run again when a disk has grown.
    SIZES: disks.map(({ sizeGiB }) => `${sizeGiB}`),
  });
  const guest = remoteStep(`${name}-guest`, { machine, script: GUEST, values }, { parent, dependsOn });
  const hostKey = pulumi.all([machine.connection.hostKey, guest.id]).apply(([key]) => key as string);
  return { ...machine, connection: { ...machine.connection, hostKey } };
}
