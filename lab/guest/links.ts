import execa from 'execa';
import { run } from '../processes';
import type { Boot, Link } from '../proxmox/hypervisor';

const tapOf = (vmId: number, { index }: Link): string => (index === 0 ? `tap${vmId}` : `tap${vmId}i${index}`);

/** A further NIC's VLAN is a bridge of its own. The first NIC must reach the gateway, so its tag has no effect. */
async function bridgeOf({ index, bridge, vlan }: Link): Promise<string> {
  if (index === 0 || !vlan) return bridge;
  const name = `${bridge}v${vlan}`;
  // An earlier guest may have made it.
  await execa('ip', ['link', 'add', name, 'up', 'type', 'bridge'], { reject: false });
  return name;
}

export async function plugLinks({ vmId, nics }: Boot, pid: number): Promise<void> {
  for (const nic of nics) {
    // To Proxmox, an MTU of 1 means the bridge's.
    const mtu = String(nic.mtu && nic.mtu > 1 ? nic.mtu : 1500);
    const tap = [tapOf(vmId, nic), 'up', 'mtu', mtu, 'master', await bridgeOf(nic)];
    const peer = ['name', `eth${nic.index}`, 'address', nic.mac, 'mtu', mtu, 'netns', String(pid)];
    await run(['ip', 'link', 'add', ...tap, 'type', 'veth', 'peer', ...peer]);
  }
}

export async function unplugLinks({ vmId, nics }: Boot): Promise<void> {
  // The kernel may already have removed them along with the guest's namespace.
  for (const nic of nics) await execa('ip', ['link', 'delete', tapOf(vmId, nic)], { reject: false });
}
