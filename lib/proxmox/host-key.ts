import { Readable } from 'node:stream';
import { PermanentError, waitFor } from '../retry';
import type { SshLogin } from '../ssh/connection';
import { execute } from '../ssh/session';
import type { VmConfig } from './api';

const BOOT_SECONDS = 600;
const READ_IDENTITY = 'sudo -n timeout 60 cat /sys/class/dmi/id/product_uuid /etc/ssh/ssh_host_ed25519_key.pub';

/**
 * Waits for a new VM to answer SSH, and returns its host key after the machine has proved to be that VM. The proof is
 * the random SMBIOS UUID that Proxmox gives each clone, which only root in the guest can read. An impostor at the
 * address can't relay the login to the real VM to fetch it, because a public-key login is bound to its SSH session.
 * Pulumi only compares the UUID, and never sends it.
 */
export function verifiedHostKey(name: string, login: SshLogin, config: VmConfig): Promise<string> {
  const expected = /\buuid=([0-9a-f-]{36})/i.exec(config.smbios1 ?? '')?.[1]?.toLowerCase();
  const what = `${name} to answer SSH at ${login.host}, which must be free and reachable from here`;
  return waitFor(what, BOOT_SECONDS, async () => {
    if (!expected)
      throw new PermanentError(
        `The VM of ${name} has no SMBIOS UUID, so its identity can't be verified; don't change its smbios1 setting`,
      );
    const [uuid = '', keyLine = ''] = (await execute(login, READ_IDENTITY, Readable.from([]))).split('\n');
    if (uuid.trim().toLowerCase() !== expected) {
      throw new PermanentError(
        `The machine that answers at ${login.host} is not the VM that Proxmox made for ${name}, and was sent nothing. ` +
          'Find out what uses that address, or give the node another address',
      );
    }
    const hostKey = /^ssh-ed25519 \S+/.exec(keyLine)?.[0];
    if (!hostKey) throw new Error('it has no ed25519 host key');
    return hostKey;
  });
}
