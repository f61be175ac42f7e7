import fc from 'fast-check';
import { membersOf, place } from '../../../../components/machines/vm-pool/members';
import { unsafeChanges } from '../../../../components/machines/vm-pool/reservation';
import { poolSchema } from '../../../../components/machines/vm-pool/settings';
import { readSettings } from '../../../../lib/schema/read';
import { PROPERTY } from '../../../support/stack';

function layout(settings: object) {
  const pool = readSettings('pool', poolSchema, { firstAddress: '10.0.0.250', firstVmId: 401, ...settings });
  return membersOf(pool, () => 'prod-worker').map(({ name, address, vmId }) => `${name} ${address} ${vmId}`);
}

const hostsOf = (count: number) => Array.from({ length: count }, (_, i) => `pve-${i}`);
const unplaced = (count: number) => Array(count).fill(undefined);

test('members are numbered from 1, and retiring one leaves a gap', () => {
  const members = { '07': { name: 'big', vmId: 900 }, 'prod-worker-01': { address: '10.0.0.9' }, 5: { name: 'old' } };
  expect(layout({ count: 8, retired: [2, 'prod-worker-03', '04', 'old'], members })).toEqual([
    'prod-worker-01 10.0.0.9 401',
    'prod-worker-06 10.0.0.255 406',
    'big 10.0.1.0 900',
    'prod-worker-08 10.0.1.1 408',
  ]);
});

test('growing a pool or retiring members changes no other member, and no two share a name, address or VMID', () => {
  fc.assert(
    fc.property(fc.nat(120), fc.nat(20), fc.uniqueArray(fc.integer({ min: 1, max: 120 })), (count, more, retired) => {
      const grown = layout({ count: count + more });
      expect(layout({ count, retired })).toEqual(grown.slice(0, count).filter((_, i) => !retired.includes(i + 1)));
      expect(new Set(grown.flatMap((member) => member.split(' '))).size).toBe(3 * grown.length);
    }),
    PROPERTY,
  );
});

test('a new pool is spread over the hosts in order', () => {
  fc.assert(
    fc.property(fc.nat(50), fc.integer({ min: 1, max: 9 }), (count, hosts) => {
      expect(place(unplaced(count), hostsOf(hosts))).toEqual(unplaced(count).map((_, i) => `pve-${i % hosts}`));
    }),
    PROPERTY,
  );
});

test('added hosts move no member, and each new member goes to an emptiest host', () => {
  fc.assert(
    fc.property(fc.nat(30), fc.integer({ min: 1, max: 5 }), fc.nat(4), (count, hostCount, added) => {
      const before = place(unplaced(count), hostsOf(hostCount));
      const hosts = hostsOf(hostCount + added);
      const after = place([...before, undefined], hosts);
      const load = (host: string) => before.filter((other) => other === host).length;
      expect(after.slice(0, count)).toEqual(before);
      expect(load(after[count])).toBe(Math.min(...hosts.map(load)));
    }),
    PROPERTY,
  );
});

describe('an edit of a member that exists', () => {
  const root = { slot: 'scsi0', datastore: 'local-lvm', sizeGiB: 40 };
  const data = { slot: 'scsi1', datastore: 'local-lvm', sizeGiB: 10, mount: '/data' };
  const olds: any = {
    name: 'w-01',
    vmId: 401,
    generation: '0.0',
    keyRotation: 1,
    builtIn: { vlan: 30 },
    disks: [root, data],
  };

  test.each([
    [{ disks: [{ ...root, sizeGiB: 39 }, data] }, /scsi0 can't shrink/],
    [{ disks: [root] }, /scsi1 can't be removed/],
    [{ disks: [root, { ...data, datastore: 'ceph' }] }, /scsi1 can't move/],
    [{ disks: [root, { ...data, mount: '/other' }] }, /scsi1 can't change its mount point/],
    [{ builtIn: { vlan: 40 } }, /vlan can't change in place/],
  ])('needs a rebuild: %j', (change, reason) => {
    expect(unsafeChanges(olds, { ...olds, ...change })).toEqual([expect.stringMatching(reason)]);
    expect(unsafeChanges(olds, { ...olds, ...change, generation: '0.1' })).toEqual([]);
  });

  test.each([{ vmId: 402 }, { keyRotation: 3 }, { keyRotation: 0 }])('is refused even with a rebuild: %j', (change) => {
    expect(unsafeChanges(olds, { ...olds, ...change, generation: '1.0' })).toHaveLength(1);
  });

  test('may grow and add disks, and rotate the key once', () => {
    const disks = [{ ...root, sizeGiB: 41 }, data, { ...data, slot: 'scsi2', mount: '/more' }];
    expect(unsafeChanges(olds, { ...olds, disks, keyRotation: 2 })).toEqual([]);
  });
});
