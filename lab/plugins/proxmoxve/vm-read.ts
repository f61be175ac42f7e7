import type { ProxmoxClient } from '../../proxmox/client';
import { parsePci } from '../../proxmox/devices';
import { isOn, parseList, parseProperties, type Properties } from '../../proxmox/property-string';
import { parseNic } from '../../proxmox/vm';
import { disksIn, VmHandle } from './vm-handle';
import type { Disk, VmState } from './vm-inputs';

/** Finds the VM on whichever host has it now, and reads back what `known` describes. */
export async function read(client: ProxmoxClient, known: VmState): Promise<VmState | undefined> {
  type Listed = { vmid: number; node: string; pool?: string };
  const listed = await client.request<Listed[]>('GET', '/cluster/resources', { type: 'vm' });
  const found = listed.find(({ vmid }) => vmid === known.vmId);
  if (!found) return undefined;

  const handle = new VmHandle(client, found.node, known.vmId);
  const config = await handle.config();
  // The real plugin looks up the format of each volume whose name doesn't show it, even if the program doesn't list
  // that volume.
  for (const { file, datastoreId } of disksIn(config).values()) {
    if (/\.(raw|qcow2|vmdk)$/.test(file)) continue;
    await client.request('GET', `/nodes/${found.node}/storage/${datastoreId}/content/${encodeURIComponent(file)}`);
  }
  const { name = '', description = '', cores = 1, sockets = 1, cpu = 'qemu64', memory = 512 } = config;
  return {
    ...known,
    nodeName: found.node,
    poolId: found.pool,
    name,
    // If the program sets none, a clone doesn't read back the value that it inherited.
    description: known.clone && !known.description ? '' : description,
    tags: known.clone && known.tags.length === 0 ? [] : parseList(config.tags),
    bootOrders: known.bootOrders.length > 0 ? parseList(parseProperties(config.boot ?? '').order) : [],
    onBoot: isOn(config.onboot),
    started: known.template ? known.started : await handle.isRunning(),
    cpu: { cores: Number(cores), sockets: Number(sockets), type: cpu },
    memory: { dedicated: Number(memory) },
    networkDevices: known.clone && known.networkDevices.length === 0 ? [] : readNetworkDevices(config),
    hostpcis: known.clone && !known.hostpcis?.length ? [] : valuesOf(config, 'hostpci').map(readPciDevice),
    disks: readDisks(config, known.disks),
    initialization: known.initialization && readInitialization(config, known.initialization),
  };
}

const valuesOf = (config: Properties, prefix: string): string[] =>
  Object.keys(config)
    .filter((key) => key.replace(/\d+$/, '') === prefix)
    .sort()
    .map((key) => config[key] ?? '');

function readNetworkDevices(config: Properties): VmState['networkDevices'] {
  return valuesOf(config, 'net').map((text) => {
    const { mac, options } = parseNic(text);
    const { bridge = '', tag = 0, mtu = 0 } = options;
    return { model: 'virtio', bridge, vlanId: Number(tag), mtu: Number(mtu), macAddress: mac };
  });
}

function readPciDevice(text: string, index: number): VmState['hostpcis'][number] {
  const { mapping = '', mdev, pcie, rombar = '1' } = parsePci(text);
  return { device: `hostpci${index}`, mapping, mdev, pcie: isOn(pcie), rombar: isOn(rombar) };
}

/** Reads only the disks that the program lists. */
function readDisks(config: Properties, known: Disk[]): Disk[] {
  return known.flatMap((disk) => {
    const attached = disksIn(config).get(disk.interface);
    if (!attached) return [];
    const { datastoreId, size, options } = attached;
    return { ...disk, datastoreId, size, ssd: isOn(options.ssd), serial: options.serial ?? '', speed: undefined };
  });
}

function readInitialization(
  config: Properties,
  known: NonNullable<VmState['initialization']>,
): VmState['initialization'] {
  const { nameserver, searchdomain = '', ciuser, sshkeys = '' } = config;
  const lines = Array.from({ length: 32 }, (_, index) => config[`ipconfig${index}`] ?? '');
  const ipConfigs = lines.slice(0, lines.findLastIndex(Boolean) + 1).map((text) => parseProperties(text));
  const keys = decodeURIComponent(sshkeys).split('\n').filter(Boolean);
  return {
    ...known,
    dns: nameserver || searchdomain ? { domain: searchdomain, servers: parseList(nameserver) } : undefined,
    ipConfigs: ipConfigs.map(({ ip, gw, ip6, gw6 }) => ({
      ...(ip && { ipv4: { address: ip, gateway: gw } }),
      ...(ip6 && { ipv6: { address: ip6, gateway: gw6 } }),
    })),
    userAccount: ciuser ? { username: ciuser, keys } : undefined,
  };
}
