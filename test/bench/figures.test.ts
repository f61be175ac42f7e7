import { longestChain } from '../../bench/chain';
import { vmIdOf } from '../../bench/recording';
import { median } from '../../bench/report';
import { profileTable, runWatched } from '../../bench/usage';

test('a median is the middle value, or the mean of the two', () => {
  expect([[7], [30, 4, 100], [1, 10, 2, 4]].map(median)).toEqual([7, 30, 3]);
});

test("a chain counts slow steps, and not a clone's wait for the clone before it", () => {
  const vm = (urn, ...dependencies) => ({ urn, type: 'proxmoxve:index/vmLegacy:VmLegacy', dependencies });
  const resources = [
    { urn: 'key', type: 'tls:index/privateKey:PrivateKey' },
    vm('template', 'key'),
    vm('index:VmPool$one', 'template'),
    vm('index:VmPool$two', 'template', 'index:VmPool$one'),
    { urn: 'join', type: 'command:remote:Command', dependencies: ['index:VmPool$two'] },
  ];
  expect(longestChain(resources)).toBe(3);
  expect(longestChain([...resources, vm('index:VmPool$three', 'join')])).toBe(4);
});

test('a recorded call belongs to the VM that it makes, changes or fetches an image for', () => {
  const calls = [
    { path: '/nodes/pve-01/qemu/9000/clone', params: { newid: '401' } },
    { path: '/nodes/pve-01/qemu/402/config', params: {} },
    { path: '/nodes/pve-01/qemu', params: { vmid: '9000' } },
    { path: '/nodes/pve-02/storage/local/download-url', params: { filename: 'eksd-9001-abc.qcow2' } },
  ];
  expect(calls.map((call) => vmIdOf({ method: 'POST', ...call }))).toEqual([401, 402, 9000, 9001]);
  expect(() => vmIdOf({ method: 'POST', path: '/cluster/ha/rules', params: {} })).toThrow('about no VM');
});

test('a profile gives medians, and nothing for a part that a kind of run never started', () => {
  const usage = (seconds, ...parts) => ({
    seconds,
    shares: new Map(parts.map((part) => [part, { cpuSeconds: seconds / 2, peakMiB: seconds * 10 }])),
  });
  const table = profileTable({ up: [9, 4, 2].map((s) => usage(s, 'Engine', 'Program')), idle: [usage(1, 'Engine')] });
  expect(table.split('\n').slice(2)).toEqual([
    '| Engine | 2.0 s, 40 MiB | 0.5 s, 10 MiB |',
    '| Program | 2.0 s, 40 MiB |  |',
    '| Time elapsed | 4.0 s | 1.0 s |',
  ]);
});

test("a run's memory includes that of its children", async () => {
  const hold = 'const held = Buffer.alloc(200 * 2 ** 20, 1); setTimeout(() => console.log(held.length), 1500)';
  const usage = await runWatched(['bash', '-c', '"$@"; true', 'bash', process.execPath, '-e', hold], {});
  expect(usage.peakMiB).toBeGreaterThan(200);
  expect(usage.peakMiB).toBeLessThan(400);
});
