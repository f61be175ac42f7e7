import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { DEFAULT_EBS_CHART, driverRelease } from './chart';
import type { EbsSettings } from './settings';

/** What `awsIssuer` needs. That section is not in the list of workloads, since it changes the cluster itself. */
export const ISSUER_ARTIFACTS: RequiredArtifacts = { sdks: ['@pulumi/aws'] };

/** What the storage type `aws-ebs` needs. */
export function ebsArtifacts(ebs: EbsSettings, savedVersion = DEFAULT_EBS_CHART): RequiredArtifacts {
  // The names and the role make no difference to the chart's images.
  const settings = { clusterId: 'any', className: 'any', default: true, ...ebs };
  return {
    sdks: ['@pulumi/aws'],
    charts: [(mirrors) => driverRelease({ ...settings, mirrors }, 'any', ebs.version ?? savedVersion)],
  };
}
