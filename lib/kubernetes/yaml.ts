import type { ScalarTag, Tags } from 'yaml';

const scalar = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

function numberOf(text: string): number | string {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  const value = Number(digits) * (text.startsWith('-') ? -1 : 1);
  return Number.isFinite(value) ? value : text;
}

// Kubernetes reads numbers and booleans as YAML 1.1 does, but not that version's dates and times.
const YAML_1_1_SCALARS = [
  scalar('float', /^[-+]?(0[box][\da-f_]+|(\d[\d_]*(\.[\d_]*)?|\.\d+)(e[-+]?\d+)?)$/i, numberOf),
  scalar('bool', /^([yY]|[yY]es|YES|[oO]n|ON)$/, () => true),
  scalar('bool', /^([nN]|[nN]o|NO|[oO]ff|OFF)$/, () => false),
  { tag: 'tag:yaml.org,2002:binary', resolve: (text: string) => Buffer.from(text, 'base64').toString() },
];

/** The options with which the `yaml` package reads a file as kubectl and Helm do. */
export const KUBERNETES_YAML = {
  customTags: (tags: Tags): Tags => [...YAML_1_1_SCALARS, ...tags],
  merge: true,
  uniqueKeys: false,
  prettyErrors: false,
  logLevel: 'silent',
} as const;
