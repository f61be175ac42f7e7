import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { quorumRisk } from '../../../../components/clusters/shared/datastore';
import { RemovalLimiter } from '../../../../components/clusters/shared/removal-limiter';
import { labelsAndTaintsPatch } from '../../../../components/clusters/shared/steps/node-in-service';
import { PROPERTY } from '../../../support/stack';

describe('etcd', () => {
  // u is up, d is down and l is a learner. The first member is the one that is taken down.
  const members = (states: string) =>
    [...states].map((state, i) => ({ id: `${i}`, address: `${i}`, healthy: state !== 'd', voting: state !== 'l' }));

  test.each([
    ['uuu', true, true],
    ['uud', false, false],
    ['duu', true, true],
    ['uu', false, true],
    ['u', true, false],
    ['ul', true, false],
    ['luu', true, true],
    ['uuuud', true, true],
    ['uuudd', false, false],
    ['uuud', false, true],
  ])('with members %s, can spare the first temporarily: %s, and permanently: %s', (states, forAWhile, permanent) => {
    expect([false, true].map((lasting) => !quorumRisk(members(states), '0', lasting))).toEqual([forAWhile, permanent]);
  });
});

describe('removals', () => {
  const subject = (controlPlane: boolean, i = 0) => ({ name: `node-${i}`, address: '', controlPlane });

  test('never overlap beyond the limit, nor at all with a control plane', async () => {
    const node = fc.record({ controlPlane: fc.boolean(), ticks: fc.nat(4) });
    await fc.assert(
      fc.asyncProperty(fc.array(node, { maxLength: 12 }), fc.integer({ min: 1, max: 4 }), async (nodes, limit) => {
        const limiter = new RemovalLimiter(limit);
        const out = new Set<(typeof nodes)[number]>();
        let done = 0;
        const remove = (removal: (typeof nodes)[number]) =>
          limiter.run(subject(removal.controlPlane), async () => {
            out.add(removal);
            expect(out.size).toBeLessThanOrEqual([...out].some(({ controlPlane }) => controlPlane) ? 1 : limit);
            for (let i = 0; i < removal.ticks; i++) await tick();
            out.delete(removal);
            done++;
          });
        await Promise.all(nodes.map(remove));
        expect(done).toBe(nodes.length);
      }),
      PROPERTY,
    );
  });

  test('stop at the first failure', async () => {
    const limiter = new RemovalLimiter(1);
    const second = jest.fn();
    const results = await Promise.allSettled([
      limiter.run(subject(false, 1), () => Promise.reject(new Error('blocked'))),
      limiter.run(subject(false, 2), second),
    ]);
    expect(results.map((result: any) => result.reason.message)).toEqual([
      'blocked',
      'node-2 was not removed, because node-1 could not be removed; fix that first',
    ]);
    expect(second).not.toHaveBeenCalled();
  });
});

test("a node's patch removes our old labels and taints, and keeps everyone else's", () => {
  const taint = (key: string, value?: string) => ({ key, value, effect: 'NoSchedule' });
  const live: any = {
    metadata: { resourceVersion: '7' },
    spec: { taints: [taint('theirs'), taint('old'), taint('kept', 'a')] },
  };
  const before = { labels: { old: '1', kept: 'a' }, unwanted: [], taints: [taint('old'), taint('kept', 'a')] };
  expect(
    labelsAndTaintsPatch(live, { labels: { kept: 'b' }, unwanted: ['kubeadms'], taints: [taint('kept', 'b')] }, before),
  ).toEqual({
    metadata: { resourceVersion: '7', labels: { old: null, kubeadms: null, kept: 'b' } },
    spec: { taints: [taint('theirs'), taint('kept', 'b')] },
  });
});
