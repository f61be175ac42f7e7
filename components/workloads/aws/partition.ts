export interface Partition {
  /** As in `arn:<name>:…`. */
  readonly name: string;
  readonly dnsSuffix: string;
}

const COMMERCIAL: Partition = { name: 'aws', dnsSuffix: 'amazonaws.com' };

const BY_REGION_PREFIX: Record<string, Partition> = {
  'cn-': { name: 'aws-cn', dnsSuffix: 'amazonaws.com.cn' },
  'eusc-': { name: 'aws-eusc', dnsSuffix: 'amazonaws.eu' },
  'eu-isoe-': { name: 'aws-iso-e', dnsSuffix: 'cloud.adc-e.uk' },
  'us-gov-': { name: 'aws-us-gov', dnsSuffix: 'amazonaws.com' },
  'us-iso-': { name: 'aws-iso', dnsSuffix: 'c2s.ic.gov' },
  'us-isob-': { name: 'aws-iso-b', dnsSuffix: 'sc2s.sgov.gov' },
  'us-isof-': { name: 'aws-iso-f', dnsSuffix: 'csp.hci.ic.gov' },
};

/** From the region's name, so that a preview need not ask AWS. */
export function partitionOf(region: string): Partition {
  return Object.entries(BY_REGION_PREFIX).find(([prefix]) => region.startsWith(prefix))?.[1] ?? COMMERCIAL;
}
