import { Readable } from 'node:stream';
import { utils } from 'ssh2';
import { verifiedHostKey } from '../../../lib/proxmox/host-key';
import { execute } from '../../../lib/ssh/session';
import { startSshServer } from '../../support/ssh-server';

const UUID = '7c3f9a52-0b1d-4e6a-9f40-2d8e5b7a1c63';

test("a first contact trusts only the machine that knows its VM's UUID, and never tells it", async () => {
  let own = UUID.toUpperCase();
  const { login, commands, close } = await startSshServer(() => `${own}\nssh-ed25519 AAAA root@node\n`);
  const contact = (smbios1?: string) => verifiedHostKey('cp-01', login, { smbios1 });
  expect(await contact(`uuid=${UUID},base64=1`)).toBe('ssh-ed25519 AAAA');
  own = UUID.replace('7', '8');
  await expect(contact(`uuid=${UUID}`)).rejects.toThrow('is not the VM that Proxmox made for cp-01');
  await expect(contact()).rejects.toThrow('has no SMBIOS UUID');
  expect(commands.join()).not.toContain(UUID);
  close();
});

test('a pinned RSA host key works with a server that refuses SHA-1', async () => {
  const key = utils.generateKeyPairSync('rsa', { bits: 2048 });
  const { login, close } = await startSshServer(() => 'hello', key);
  expect(await execute({ ...login, hostKey: key.public }, 'true', Readable.from([]))).toBe('hello');
  close();
});
