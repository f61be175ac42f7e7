import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { releaseText } from '../../../lib/contracts/distribution';
import { aptPackagesOf } from '../shared/packages';
import { SCRIPTS } from './scripts';
import type { MicroK8sSettings } from './settings';

export function microK8sArtifacts(settings: MicroK8sSettings): RequiredArtifacts {
  const channel = releaseText(settings.channel);
  return {
    aptPackages: aptPackagesOf(SCRIPTS.prepare),
    sdks: ['@pulumi/command', '@pulumi/tls'],
    notes: [
      `The nodes take the snap microk8s (${channel}) from the Snap Store. It chooses its own images, and its add-ons'.`,
    ],
  };
}
