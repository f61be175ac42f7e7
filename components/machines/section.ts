// What config/ needs of the machines beside their settings and rules. Nothing here loads a Pulumi provider's SDK.
import type { RequiredArtifacts } from '../../lib/contracts/artifacts';

export { hasOwnSubnet, ipv6AddressOf, networkOf } from './network';
export { heldAt, heldAtUrl, heldInNetwork, onePerAddress } from './network/held-addresses';
export { templateArtifacts } from './template/artifacts';
export { builderAddresses, builderProblems, thickVmIds, thinVmIds } from './template/customize';
export { interfaceAddresses, interfaceAllocations } from './vm-pool/devices';
export { crowding, type Member, membersOf, numberIn, place } from './vm-pool/members';

export const VM_ARTIFACTS: RequiredArtifacts = { sdks: ['@muhlba91/pulumi-proxmoxve'] };
