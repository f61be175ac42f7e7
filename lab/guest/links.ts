import execa from 'execa';
import { BRIDGE, ROUTED_VLAN } from '../addresses';
import { run } from '../processes';
import type { Boot, Link } from '../proxmox/hypervisor';

export const tapOf = (vmId: number, { index }: Link): string => (index === 0 ? `tap${vmId}` : `tap${vmId}i${index}`);

export const vlanBridge = (bridge: string, vlan: number): string => `${bridge}v${vlan}`;

/** To Proxmox, an MTU of 1 means the bridge's. */
export const mtuOf = ({ mtu }: Link): string => String(mtu && mtu > 1 ? mtu : 1500);

/**
 * Each VLAN is a bridge of its own. On the first NIC, any tag but the routed VLAN's means the gateway's first subnet, so
 * that a stack file can keep the tag of its real site.
 */
async function bridgeOf({ index, bridge, vlan }: Link): Promise<string> {
  const isFirstSubnet = index === 0 && bridge === BRIDGE && vlan !== ROUTED_VLAN.id;
  const name = vlan && !isFirstSubnet ? vlanBridge(bridge, vlan) : bridge;
  // An earlier guest may have created the bridge already.
  if (name !== BRIDGE) await execa('ip', ['link', 'add', name, 'up', 'type', 'bridge'], { reject: false });
  return name;
}

export async function plugLinks({ vmId, nics }: Boot, pid: number): Promise<void> {
  for (const nic of nics) {
    const mtu = mtuOf(nic);
    const tap = [tapOf(vmId, nic), 'up', 'mtu', mtu, 'master', await bridgeOf(nic)];
    const peer = ['name', `eth${nic.index}`, 'address', nic.mac, 'mtu', mtu, 'netns', String(pid)];
    await run(['ip', 'link', 'add', ...tap, 'type', 'veth', 'peer', ...peer]);
  }
}

/** Creates the tap devices, which QEMU opens by name. */
export async function plugTaps({ vmId, nics }: Boot): Promise<void> {
  for (const nic of nics) {
    await run(['ip', 'tuntap', 'add', tapOf(vmId, nic), 'mode', 'tap']);
    await run(['ip', 'link', 'set', tapOf(vmId, nic), 'up', 'mtu', mtuOf(nic), 'master', await bridgeOf(nic)]);
  }
}

export async function unplugLinks({ vmId, nics }: Boot): Promise<void> {
  // The kernel may already have removed the links along with the guest's namespace.
  for (const nic of nics) await execa('ip', ['link', 'delete', tapOf(vmId, nic)], { reject: false });
}
