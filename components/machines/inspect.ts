// What the command line needs in order to look at a stack's machines from outside the Pulumi program.
export { pinnedInventory } from './ansible-inventory';
export { diagnoseProxmox, type ProxmoxDiagnosis } from './doctor';
export type { Capacity } from './doctor/capacity';
export type { Finding } from './doctor/privileges';
export { dataDiskFaults, vmStatus } from './vm-pool/status';
export { savedNodes, type SavedNode } from './vm-pool/saved-nodes';
