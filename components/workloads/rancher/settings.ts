import { z } from 'zod';
import { certificateRule } from '../../../lib/schema/certificates';
import { dnsLabel, durationSeconds, existingFile, matching, oneLine, url } from '../../../lib/schema/fields';
import { labels } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';

/** All of these apply in place. */
export const rancherSchema = z.object({
  /**
   * The URL of the Rancher server. Any path in it is ignored. You may change it only to another name of the same
   * server.
   */
  url: url(['https']).transform((text) => new URL(text).origin),
  /** A PEM file with the private CA that signed Rancher's certificate. @default the public CAs */
  caFile: existingFile.optional(),
  /**
   * The name of the cluster in Rancher. It is required in a stack that does not create the cluster.
   * @default `cluster.name`, in a stack file
   */
  name: dnsLabel,
  /** A one-line description of the cluster, which Rancher shows. */
  description: oneLine.default(''),
  /** Labels for the cluster in Rancher, which Fleet selects clusters by. Labels that others have set are kept. */
  labels,
  /**
   * Environment variables for Rancher's agent, which Pulumi's state stores as a secret. If you set `HTTPS_PROXY`, also
   * set `NO_PROXY`. A change restarts the agent.
   */
  agentEnv: z.record(matching(/^[a-z_]\w*$/i, "a variable's name"), z.string()).default({}),
  /**
   * The time limit for each wait. If Rancher answers 429 or 5xx, or does not answer, the request is retried for this
   * long.
   */
  timeout: durationSeconds.prefault('10m'),
  /** Makes `pulumi destroy` refuse to remove the cluster from Rancher. @default `cluster.protect`, in a stack file */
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
