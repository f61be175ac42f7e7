import { sectionsOf } from '../../automation/plan/outline';
import { stepType } from '../../lib/contracts/names';
import { unchanged } from './plan-engine';
import { brokersOn, large, placed, planOf } from './plan-previews';

/** The plan of the large stack, with a first trip for each of these members. */
async function linesOf(trips: Record<string, object>) {
  const changes = unchanged(await large());
  const added = Object.entries(trips).flatMap(([id, own]) => {
    const trip = { number: 1, from: 'pve-02', to: 'pve-02', home: 'pve-02', ...own };
    const find = (end: string) => changes.find(({ urn }) => urn.endsWith(end)).new;
    const [member, claim] = [find(`:Member::cluster-${id}`), find(`:MemberClaim::${id}`)];
    return Object.entries({ Departure: member, VmMove: claim }).map(([kind, sibling]: any[]) => {
      const [urn, type] = [sibling.urn.replace(/:Member\w*::/, `:${kind}::`), stepType(kind)];
      return { op: 'create' as const, urn, type, new: { ...sibling, urn, type, inputs: { ...sibling.inputs, trip } } };
    });
  });
  const plan = planOf(placed([...changes, ...added], brokersOn(...[1, 2, 3].map((i) => `eksd-prod-worker-0${i}`))));
  return sectionsOf(plan).flatMap(({ items }) => items.flat());
}

test('the plan says which nodes stop and which move, and what that leaves of the quorums', async () => {
  expect(await linesOf({ 'cp-02': { way: 'shutdown' }, 'worker-02': { way: 'live', to: 'pve-01' } })).toEqual([
    'Move worker-02 (host pve-02 → pve-01, while it runs, for the maintenance of pve-02)',
    'Drain and stop cp-02 (for the maintenance of pve-02)',
    'etcd keeps quorum: 2 of 3 members stay up',
    'RabbitMQ rabbitmq/rabbitmq keeps quorum: no broker is touched',
  ]);
});

test('the plan says which nodes come back', async () => {
  expect((await linesOf({ 'cp-02': { way: 'stay' } })).slice(0, 2)).toEqual([
    'Start cp-02 (pve-02 is back from maintenance)',
    'etcd keeps quorum: no member is touched',
  ]);
});
