import * as lab from '../../lab';
import { Node } from './support/node';
import { inGuest, slow, Stack } from './support/stack';

const VM = 301;

describe.each([
  { like: 'dev', units: 'containerd kubelet' },
  { like: 'microk8s', units: 'snap.microk8s.daemon-{containerd,k8s-dqlite,kubelite}' },
])('a node like those of $like', ({ like, units }) => {
  const stack = new Stack(like);
  const node = new Node(stack, VM);
  const states = () => inGuest(VM, `systemctl is-active ${units} | sort -u || true`);

  slow("keeps its apt mirror when an edit makes it a new instance of cloud-init's", async () => {
    await stack.reset();
    stack.edit((config) => {
      const dataDisks = [{ size: '1GiB', mount: '/srv/data' }];
      config.pools = {
        cp: { role: 'control-plane', count: 1, firstAddress: '192.168.30.51', firstVmId: VM, dataDisks },
      };
    });
    await stack.up();
    stack.edit((config) => (config.network.searchDomain = 'example.net'));
    await stack.up();

    await inGuest(VM, 'cloud-init status --wait || (($? == 2))');
    expect(await inGuest(VM, 'ls /var/lib/cloud/instances | wc -l')).toBe('2');
    expect(await inGuest(VM, 'cat /etc/apt/mirrors/debian.list')).toBe(`${lab.MIRROR_URL}/apt.lab.test/debian`);
  });

  slow('runs Kubernetes only with its data disk, and `status` says when that is missing', async () => {
    await inGuest(VM, 'echo kept >/srv/data/file');
    await node.power('stop');
    const attach = await node.detach('scsi1');
    await node.boot(180);
    expect(await states()).toBe('inactive');
    expect(await node.problems()).toContainEqual(expect.stringMatching(/cp-01: its data disk scsi1 is not mounted/));

    await node.power('shutdown');
    await attach();
    await node.boot(180);
    expect(await states()).toBe('active');
    expect(await inGuest(VM, 'cat /srv/data/file')).toBe('kept');
    await lab.waitUntil('`status` finds no problem', 180, async () => (await node.problems()).length === 0);
    await stack.destroy();
  });
});
