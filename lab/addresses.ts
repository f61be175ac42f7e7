// These match the example stacks, and exist only inside the lab's network namespace.
export const PROXMOX_ADDRESSES: readonly string[] = ['192.168.10.11', '192.168.10.12', '192.168.10.13'];
export const PROXMOX_PORT = 8006;
export const BRIDGE = 'vmbr0';
export const GATEWAY = '192.168.30.1';
export const IPV6_GATEWAY = '2001:db8:30::1';
/** A second subnet on the same switch. Its traffic to the first one passes through the gateway. */
export const ROUTED_VLAN = {
  id: 40,
  subnet: '192.168.40.0/24',
  gateway: '192.168.40.1',
  ipv6Gateway: '2001:db8:40::1',
};
export const MIRROR_URL = `https://${GATEWAY}`;
export const RANCHER_PORT = 8443;
export const RANCHER_URL = `https://${GATEWAY}:${RANCHER_PORT}`;
export const REGISTRY_PORT = 5000;
export const REGISTRY = `${GATEWAY}:${REGISTRY_PORT}`;
export const PUBLIC_REGISTRY_PORT = 5001;
/** This registry serves the same images without a password, but limits the rate of pulls. */
export const PUBLIC_REGISTRY = `${GATEWAY}:${PUBLIC_REGISTRY_PORT}`;
export const REGISTRY_USER = 'lab';
