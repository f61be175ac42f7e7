import { probe } from '../../../lib/probe';
import { certificatesIn } from '../../../lib/schema/certificates';
import { edit } from '../../../lib/schema/edit-cost';
import { type Problem, under } from '../../../lib/schema/problems';
import { applyRules } from '../../../lib/schema/read';
import { defineWorkload } from '../workload';
import { settingProblems } from './preflight';
import { rancherRules, rancherSectionSchema, type RancherSettings } from './settings';
import { TOKEN_VARIABLE } from './token';

export const rancher = defineWorkload({
  key: 'rancher',
  description: 'This section imports the cluster into [Rancher](rancher.md).',
  schema: edit('live', rancherSectionSchema.optional()),

  validate: (section, { createsCluster }) =>
    under('rancher', applyRules(createsCluster ? rancherRules : [...rancherRules, missingName], section)),

  artifacts: () => [
    {
      sdks: ['@pulumi/kubernetes'],
      notes: ["Rancher chooses its agents' images; its release has them in rancher-images.txt."],
    },
  ],

  async doctor({ url, caFile, timeout: seconds }, { secrets, env }) {
    const token = secrets.rancherToken ?? env[TOKEN_VARIABLE] ?? '';
    const access = { key: '', url, ca: certificatesIn(caFile), token, seconds };
    const { value, error } = await probe('Rancher', settingProblems(access));
    return value ? under('rancher', value) : [{ path: 'rancher', message: error }];
  },
});

/** A stack that creates the cluster uses `cluster.name` instead. */
function* missingName({ name }: RancherSettings): Iterable<Problem> {
  if (!name) yield { path: 'name', message: 'is missing; add the name that the cluster is to have in Rancher' };
}
