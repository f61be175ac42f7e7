import { hardwareShifts } from '../../automation/plan/machines';

const shiftsOf = (operation: string) => {
  const on = (datastore: string) => ({ host: 'pve-03', disks: [{ slot: 'scsi0', datastore }] });
  const vm = {
    operation,
    before: { networkDevices: [{ bridge: 'vmbr0' }] },
    after: { networkDevices: [{ bridge: 'vmbr1' }] },
  };
  return hardwareShifts({ before: on('local-lvm'), after: on('tank'), vm } as any);
};

test('a rebuild names its new datastore and bridge, and a migrated VM is not said to move', () => {
  expect(shiftsOf('replace')).toEqual(['datastore local-lvm → tank', 'bridge vmbr0 → vmbr1']);
  expect(shiftsOf('same')).toEqual([]);
});
