import { createHash } from 'node:crypto';
import { IPv4 } from 'ipaddr.js';
import { stringify } from 'yaml';
import type { Boot } from './hypervisor';
import { isOn, parseList, parseProperties, type Properties } from './property-string';
import { isNicSlot, parseNic, type Vm } from './vm';

/** A guest with no DNS settings of its own gets its host's. */
const HOST_DNS = { nameserver: '192.168.10.1', searchdomain: 'lab.internal' };

// cloud-init reads YAML 1.1, where an unquoted MAC address can be a number.
const toYaml = (value: unknown): string => stringify(value, { version: '1.1', lineWidth: 0 });

/** Renders cloud-init's NoCloud files. A change in the first two makes the guest a new instance, with new host keys. */
export function cloudInitFiles(vm: Vm): NonNullable<Boot['cloudInit']> {
  const userData = `#cloud-config\n${toYaml(userSettings(vm))}`;
  const networkConfig = toYaml(networkSettings(vm.config));
  const instanceId = createHash('sha1').update(userData).update(networkConfig).digest('hex');
  return { userData, networkConfig, metaData: toYaml({ 'instance-id': instanceId }) };
}

function userSettings({ vmid, config }: Vm): object {
  const { name = `VM${vmid}`, searchdomain, ciuser, sshkeys, ciupgrade = '1' } = config;
  return {
    hostname: name.split('.')[0],
    manage_etc_hosts: true,
    fqdn: searchdomain && !name.includes('.') ? `${name}.${searchdomain}` : name,
    user: ciuser,
    ssh_authorized_keys: sshkeys && decodeURIComponent(sshkeys).split('\n').filter(Boolean),
    chpasswd: { expire: false },
    users: ciuser === 'root' ? undefined : ['default'],
    package_upgrade: isOn(ciupgrade) || undefined,
  };
}

function networkSettings(config: Properties): object {
  const interfaces = Object.entries(config).flatMap(([slot, nic]) => {
    const ipconfig = isNicSlot(slot) && config[slot.replace('net', 'ipconfig')];
    if (!ipconfig) return [];
    const name = slot.replace('net', 'eth');
    return { type: 'physical', name, mac_address: parseNic(nic).mac?.toLowerCase(), subnets: subnets(ipconfig) };
  });
  const { nameserver, searchdomain } = { ...HOST_DNS, ...config };
  const dns = { type: 'nameserver', address: parseList(nameserver), search: parseList(searchdomain) };
  return { version: 1, config: [...interfaces, dns] };
}

function subnets(ipconfig: string): object[] {
  const { ip, gw, ip6, gw6 } = parseProperties(ipconfig);
  if (!ip && !ip6) return [ipv4Subnet('dhcp'), ipv6Subnet('dhcp')];
  return [...(ip ? [ipv4Subnet(ip, gw)] : []), ...(ip6 ? [ipv6Subnet(ip6, gw6)] : [])];
}

function ipv6Subnet(address: string, gateway?: string): object {
  if (address === 'dhcp') return { type: 'dhcp6' };
  return address === 'auto' ? { type: 'ipv6_slaac' } : { type: 'static6', address, gateway };
}

function ipv4Subnet(ip: string, gw?: string): object {
  if (ip === 'dhcp') return { type: 'dhcp4' };
  const [address, prefixLength] = IPv4.parseCIDR(ip);
  const netmask = IPv4.subnetMaskFromPrefixLength(prefixLength);
  return { type: 'static', address: address.toString(), netmask: netmask.toString(), gateway: gw };
}
