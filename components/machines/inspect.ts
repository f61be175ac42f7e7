// What the command line needs in order to look at a stack's machines from outside the Pulumi program.
export { pinnedInventory } from './ansible-inventory';
export { type Datastore, type Host, ProxmoxInventory } from './connection/inventory';
export { SavedVms } from './connection/state';
export { diagnoseProxmox, type ProxmoxDiagnosis } from './doctor';
export type { Capacity } from './doctor/capacity';
export type { Finding } from './doctor/privileges';
export { addressesOn, answers } from './vm-pool/addresses';
export { dataDiskFaults, vmStatus } from './vm-pool/status';
export { savedNodes, type SavedNode } from './vm-pool/saved-nodes';
