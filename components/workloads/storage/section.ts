import { z } from 'zod';
import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { savedChartVersion } from '../../../lib/kubernetes/chart-version';
import { edit } from '../../../lib/schema/edit-cost';
import { storageClassName } from '../../../lib/schema/kubernetes';
import { type Problem, under } from '../../../lib/schema/problems';
import { applyRules, type Rule, sectionRules } from '../../../lib/schema/read';
import { ebsArtifacts } from '../aws/section';
import { ebsRules, ebsSchema } from '../aws/settings';
import { defineWorkload } from '../workload';
import { localClassName, localSchema } from './local-settings';
import { caRule, chartSource, chartValues, tokenRule, valuesRule } from './proxmox-csi-chart';
import { DEFAULT_CSI_CHART, proxmoxCsiSchema } from './proxmox-csi-settings';

/** For each type of storage that has options, the key that holds them. */
export const STORAGE_OPTIONS = { local: 'local', 'proxmox-csi': 'proxmoxCsi', 'aws-ebs': 'ebs' } as const;

const storageSchema = z.object({
  /** The driver that creates the volumes. `aws-ebs` works only for a cluster from elsewhere that runs on EC2. */
  type: edit('unsafe', z.enum(['local', 'proxmox-csi', 'aws-ebs', 'existing']).default('local')),
  /**
   * The name of the StorageClass. It is required for the type `existing`.
   * @default `node-local`, `proxmox` or `ebs-gp3`, by `type`
   */
  className: edit('unsafe', storageClassName.optional()),
  /**
   * Makes the class the default StorageClass, which a claim gets if it names none. A default that the cluster already
   * has stays the default. The stack never changes a class of the type `existing`.
   * @default `true`
   */
  default: edit('live', z.boolean().optional()),
  /** These are the options of the type `local`. */
  local: localSchema.optional(),
  /** The type `proxmox-csi` requires these options. */
  proxmoxCsi: edit('live', proxmoxCsiSchema.optional()),
  /** The type `aws-ebs` requires these options; see [AWS](aws.md#ebs-volumes). */
  ebs: edit('live', ebsSchema.optional()),
});

type StorageSettings = z.output<typeof storageSchema>;

export const storage = defineWorkload({
  key: 'storage',
  description:
    "This section sets up the cluster's one StorageClass; see [storage](storage.md). " +
    'Without it, RabbitMQ gets node-local volumes.',
  schema: storageSchema.optional(),

  validate(section, { createsCluster, hasSecret }) {
    const rules = [...RULES, createsCluster ? ebsOnProxmox : missingProxmoxSite];
    const token: Rule<StorageSettings> = ({ type }) =>
      type === 'proxmox-csi' ? tokenRule('proxmoxCsiToken', hasSecret('proxmoxCsiToken')) : [];
    return [...under('storage', applyRules(rules, section)), ...applyRules([token], section)];
  },

  artifacts({ type, local, proxmoxCsi, ebs }, saved) {
    if (type === 'existing') return [];
    const sdk = { sdks: ['@pulumi/kubernetes'] };
    if (proxmoxCsi) return [sdk, proxmoxCsiArtifacts(proxmoxCsi, savedChartVersion(saved, 'storage'))];
    if (ebs) return [sdk, ebsArtifacts(ebs, savedChartVersion(saved, 'storage'))];
    const { image, helperImage } = local ?? localSchema.parse({});
    return [sdk, { images: [image, helperImage] }];
  },
});

const RULES: readonly Rule<StorageSettings>[] = [
  ...sectionRules(({ proxmoxCsi }: StorageSettings) => proxmoxCsi, 'proxmoxCsi', [caRule, valuesRule]),
  ...sectionRules(({ ebs }: StorageSettings) => ebs, 'ebs', ebsRules),
  optionsOfType,
  localClassNameProblems,
];

function* optionsOfType(section: StorageSettings): Iterable<Problem> {
  for (const [type, path] of Object.entries(STORAGE_OPTIONS)) {
    if (type !== section.type && section[path]) {
      yield { path, message: `is for type ${type}; set storage.type, or remove it` };
    }
    if (type === section.type && type !== 'local' && !section[path]) {
      yield { path, message: `is missing; add it for type ${type}` };
    }
  }
  if (section.type === 'existing' && !section.className) {
    yield { path: 'className', message: 'is missing; name a StorageClass whose binding mode is WaitForFirstConsumer' };
  }
  if (section.type === 'existing' && section.default) {
    yield {
      path: 'default',
      message: 'is only for a class that the stack creates; remove it, and annotate your class',
    };
  }
}

function localClassNameProblems({ type, className }: StorageSettings): Problem[] {
  if (type !== 'local' || !className) return [];
  const issues = localClassName.safeParse(className).error?.issues ?? [];
  return issues.map(({ message }) => ({ path: 'className', message }));
}

function* ebsOnProxmox({ type }: StorageSettings): Iterable<Problem> {
  if (type === 'aws-ebs') {
    yield { path: 'type', message: 'is aws-ebs, whose volumes attach only to EC2; use local or proxmox-csi' };
  }
}

/** A stack that creates the cluster takes these from its `proxmox` and `cluster` sections. */
function* missingProxmoxSite({ proxmoxCsi }: StorageSettings): Iterable<Problem> {
  for (const key of ['endpoint', 'region'] as const) {
    if (proxmoxCsi && !proxmoxCsi[key]) {
      yield { path: `proxmoxCsi.${key}`, message: "is missing; add it, with the value of the cluster's own stack" };
    }
  }
}

function proxmoxCsiArtifacts(
  csi: z.output<typeof proxmoxCsiSchema>,
  savedVersion = DEFAULT_CSI_CHART,
): RequiredArtifacts {
  // The names and the endpoint make no difference to the chart's images.
  const settings = { ...csi, endpoint: 'any', region: 'any', className: 'any', default: true };
  return {
    charts: [
      (mirrors) => ({
        ...chartSource({ ...settings, mirrors }),
        version: csi.version ?? savedVersion,
        values: chartValues({ ...settings, mirrors }, 'config'),
      }),
    ],
  };
}
