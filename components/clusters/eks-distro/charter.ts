import { type InvariantsInputs, commonInvariants } from '../shared/steps/invariants';
import type { Settings } from './args';

export function invariantsOf(settings: Settings, restore?: string): InvariantsInputs {
  const { cni, nodeSubnet, release } = settings;
  const routed = cni === 'routed' && { "the nodes' subnet": `${nodeSubnet?.toString()}` };
  return {
    ...commonInvariants(settings, { cni, ...routed }),
    minor: release.minor,
    releaseNumber: release.number,
    restore,
  };
}
