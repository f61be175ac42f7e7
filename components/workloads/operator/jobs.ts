import type * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { digest } from '../../../lib/digest';
import { type KubeObject, podOf } from './objects';
import { referencesOf } from './placement';

const TTL = 'ttlSecondsAfterFinished';
const REPLACE_UNREADY = 'pulumi.com/replaceUnready';

/**
 * Returns a Job that stays after it has finished, and that the next `up` runs again if it has failed. If it deleted
 * itself, a refresh would find it missing, and every `up` after that would run it again.
 */
export function keptJob(
  job: KubeObject,
  { supportObjects, webhooks }: Record<'supportObjects' | 'webhooks', readonly KubeObject[]>,
): [KubeObject, pulumi.CustomResourceOptions] {
  const { [TTL]: ttl, ...spec } = job.spec as Record<string, unknown>;
  const annotations = { [REPLACE_UNREADY]: 'true', ...job.metadata.annotations };
  const accounts = supportObjects.filter(({ kind }) => kind === 'ClusterRoleBinding').flatMap(referencesOf);
  const mayPatch =
    ttl !== undefined || accounts.some(({ name }) => name === (podOf(job)?.serviceAccountName ?? 'default'));
  const options = {
    // A Job that was created without these changes may be gone, so that an update of it would fail.
    ignoreChanges: [`spec.${TTL}`, `metadata.annotations["${REPLACE_UNREADY}"]`],
    // A new webhook has no CA yet, and the provider's update of an old one drops a CA that kubectl has written.
    ...(mayPatch && { replacementTrigger: digest(webhooks), deleteBeforeReplace: true }),
  };
  return [{ ...job, metadata: { ...job.metadata, annotations }, spec }, options];
}

const webhook = z.object({
  failurePolicy: z.string().nullish(),
  rules: z.array(z.object({ resources: z.array(z.string()) })),
});

/** Whether a Job might be unable to start while the pods behind these webhooks aren't ready. */
export function mayBlockJobs({ webhooks }: KubeObject): boolean {
  return [webhooks]
    .flat()
    .flatMap((one) => webhook.safeParse(one).data ?? [])
    .filter(({ failurePolicy }) => failurePolicy !== 'Ignore')
    .flatMap(({ rules }) => rules.flatMap(({ resources }) => resources))
    .some((resource) => /^(pods|jobs|\*)(\/\*)?$/.test(resource));
}

/**
 * Removes the placeholders that stand where a Job writes its CA. Otherwise a refresh would show the CA as
 * drift, and the next `up` would fail on it.
 */
export function withoutEmptyCa(object: KubeObject): KubeObject {
  const isPlaceholder = (key: string, value: unknown): boolean =>
    key === 'caBundle' && ['', 'Cg=='].includes(value as string);
  return JSON.parse(
    JSON.stringify(object, (key, value: unknown) => (isPlaceholder(key, value) ? undefined : value)),
  ) as KubeObject;
}
