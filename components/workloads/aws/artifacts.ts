import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { readSettings } from '../../../lib/schema/read';
import { DEFAULT_EBS_CHART, driverRelease } from './chart';
import { ebsSchema } from './settings';

export const AWS_SDK = '@pulumi/aws';

export function ebsArtifacts(options: object, pinned = DEFAULT_EBS_CHART): RequiredArtifacts {
  const settings = { clusterId: 'any', className: 'any', ...readSettings('storage.ebs', ebsSchema, options) };
  return {
    sdks: [AWS_SDK],
    charts: [(mirrors) => driverRelease({ ...settings, mirrors }, 'any', settings.version ?? pinned)],
  };
}
