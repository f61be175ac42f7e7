import { z } from 'zod';
import { certificateRule } from '../../../lib/schema/certificates';
import { dnsLabel, durationSeconds, existingFile, matching, oneLine, url } from '../../../lib/schema/fields';
import { labels } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';

/** All of these apply in place. */
export const rancherSchema = z.object({
  /** The server. A path is ignored. It may change only to another name of the same Rancher. */
  url: url(['https']).transform((text) => new URL(text).origin),
  /** A PEM file of the private CA that signed Rancher's certificate. @default the public CAs */
  caFile: existingFile.optional(),
  /** What Rancher shows. Required in a stack without the cluster. @default `cluster.name`, in a stack file */
  name: dnsLabel,
  /** One line, which Rancher shows too. */
  description: oneLine.default(''),
  /** Of the cluster in Rancher, which Fleet selects by. Others' labels stay. */
  labels,
  /**
   * The agent's environment, secret in state. `HTTPS_PROXY` needs `NO_PROXY` beside it. A change restarts the agent.
   */
  agentEnv: z.record(matching(/^[a-z_]\w*$/i, "a variable's name"), z.string()).default({}),
  /** For each wait. A Rancher that answers 429 or 5xx, or not at all, is asked again this long. */
  timeout: durationSeconds.prefault('10m'),
  /** Makes `pulumi destroy` refuse. @default `cluster.protect`, in a stack file */
  protect: z.boolean().optional(),
});

/** As a stack file has it. */
export const rancherSectionSchema = rancherSchema.partial({ name: true });

export type RancherSettings = z.output<typeof rancherSectionSchema>;

function* proxyRule({ agentEnv }: RancherSettings): Iterable<Problem> {
  const has = (pattern: RegExp): boolean => Object.keys(agentEnv).some((name) => pattern.test(name));
  if (has(/^https?_proxy$/i) && !has(/^no_proxy$/i)) {
    const remedy = 'add NO_PROXY with the service, pod and node subnets, .svc and .cluster.local';
    yield { path: 'agentEnv', message: `sends the agent's calls to Kubernetes through the proxy too; ${remedy}` };
  }
}

export const rancherRules: Rule<RancherSettings>[] = [({ caFile }) => certificateRule('caFile', caFile), proxyRule];
