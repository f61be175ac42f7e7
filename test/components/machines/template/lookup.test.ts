import fc from 'fast-check';
import { templateName, templateVmIds } from '../../../../components/machines/template/lookup';
import { PROPERTY } from '../../../support/stack';

const asVms = (vmIds: Map<string, number>): any =>
  [...vmIds].map(([node, vmid]) => ({ node, vmid, name: templateName(9000, node) }));

test("each host takes the next VMID, whatever another stack's templates have", () => {
  const others = [{ node: 'a', vmid: 9100, name: templateName(9100, 'a') }] as any;
  expect(Object.fromEntries(templateVmIds(9000, ['a', 'b', 'c'], others))).toEqual({ a: 9000, b: 9001, c: 9002 });
});

test('however the list of hosts changes, a template keeps its VMID and a new one takes none in use', () => {
  const hosts = fc.shuffledSubarray([...'abcdefg']);
  fc.assert(
    fc.property(hosts, hosts, (first, second) => {
      const before = templateVmIds(9000, first, []);
      const after = templateVmIds(9000, second, asVms(before));
      for (const [host, vmId] of after) {
        if (before.has(host)) expect(vmId).toBe(before.get(host));
        else expect([...before.values()]).not.toContain(vmId);
      }
      expect(new Set(after.values()).size).toBe(second.length);
    }),
    PROPERTY,
  );
});
