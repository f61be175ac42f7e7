import * as pulumi from '@pulumi/pulumi';
import { whyUnmet } from '../../../../components/workloads/operator/condition';
import { operatorPreflight } from '../../../../components/workloads/operator/preflight';
import { assertWebhooksAnswer } from '../../../../lib/kubernetes/discovery';
import { HttpError } from '../../../../lib/kubernetes/http-status';

const ISSUER = { apiVersion: 'cert-manager.io/v1', kind: 'Issuer' };

test('a cluster that is yet to be made has no cert-manager, unless something provides it', async () => {
  const { unknownValue } = pulumi.runtime;
  const news: any = { kubeconfig: unknownValue, ownCluster: unknownValue, needs: [ISSUER], providedGroups: [] };
  const check = (change = {}) => operatorPreflight.check({ ...news, ...change }, undefined);
  expect(await check()).toEqual([expect.stringMatching(/needs cert-manager/)]);
  expect(await check({ providedGroups: ['cert-manager.io'] })).toEqual([]);
  expect(await check({ ownCluster: 'made' })).toEqual([]);
});

test.each([
  [undefined, 'its conditions are: none'],
  [{ conditions: [{ type: 'Ready', status: 'True' }] }, undefined],
  [{ conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] }, 'the manager has not seen the change'],
  [{ conditions: [{ type: 'Ready', status: 'True' }], observedGeneration: 1 }, 'the manager has not seen the change'],
  [{ conditions: [{ type: 'Ready', status: 'False', reason: 'Full' }] }, 'it is False: Full'],
])('for the status %j, the reason to keep waiting is: %s', (status, expected) => {
  const live = { metadata: { name: 'a', uid: 'a', generation: 2 }, status };
  expect(whyUnmet(live, { type: 'ready', status: 'True' })).toBe(expected);
});

test('a webhook that refuses has answered, and one that cannot be called has not', async () => {
  const answering = (status: number): any => ({
    find: async () => ({ resources: [{ name: 'issuers', kind: 'Issuer', namespaced: true }] }),
    call: async (_method: string, path: string) => Promise.reject(new HttpError(status, path)),
  });
  await assertWebhooksAnswer(answering(403), [ISSUER]);
  await expect(assertWebhooksAnswer(answering(500), [ISSUER])).rejects.toThrow(
    '/namespaces/default/issuers?dryRun=All',
  );
});
