import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { readSettings } from '../../../lib/schema/read';
import { aptPackagesOf } from '../shared/packages';
import { releaseText } from '../shared/upgrade';
import { SCRIPTS } from './scripts';
import { microK8sSchema } from './settings';

export function microK8sArtifacts(typed: unknown): RequiredArtifacts {
  const channel = releaseText(readSettings('cluster', microK8sSchema, typed).channel);
  return {
    aptPackages: aptPackagesOf(SCRIPTS.prepare),
    sdks: ['@pulumi/command', '@pulumi/tls'],
    notes: [
      `The nodes take the snap microk8s (${channel}) from the Snap Store. It chooses its own images, and its add-ons'.`,
    ],
  };
}
