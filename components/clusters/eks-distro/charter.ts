import { type CharterInputs, commonCharter } from '../shared/steps/invariants';
import type { Settings } from './args';

export function charterOf(settings: Settings, restore?: string): CharterInputs {
  const { cni, nodeSubnet, release } = settings;
  const routed = cni === 'routed' && { "the nodes' subnet": `${nodeSubnet?.toString()}` };
  return {
    ...commonCharter(settings, { cni, ...routed }),
    minor: release.minor,
    releaseNumber: release.number,
    restore,
  };
}
