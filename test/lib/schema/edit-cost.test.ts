import { z } from 'zod';
import { costOf, edit, keysWithCost, valuesWithCost } from '../../../lib/schema/edit-cost';

const text = z.string();
const disk = z.object({ size: z.number().default(1), note: edit('live', text.optional()) });
const schema = z.object({
  name: edit('never', text),
  disks: edit('roll', z.array(z.union([text, disk])).default(['root'])),
  cache: edit('roll', disk.optional()),
  hosts: edit('live', z.record(text, z.object({ kernel: edit('roll', text.optional()) })).default({})),
});

test('a cost belongs to its key, and not to other keys of the same schema', () => {
  expect([text, schema.shape.name, schema.shape.name.optional()].map(costOf)).toEqual([undefined, 'never', 'never']);
});

test('the keys of a cost are found at any depth', () => {
  expect(keysWithCost('roll', schema)).toEqual(['disks', 'cache.size', 'hosts.NAME.kernel']);
  expect(keysWithCost('live', schema)).toEqual(['disks[].note', 'cache.note', 'hosts']);
});

test.each([
  ['defaults are left out', { disks: ['root'] }, {}],
  ['an emptied list counts', { disks: [] }, { disks: [] }],
  ['an optional mapping counts by being there', { cache: { note: 'a' } }, { cache: {} }],
  ['entries keep their places', { disks: [{ note: 'a' }, 'b', { size: 2 }] }, { disks: [{}, 'b', { size: 2 }] }],
  ['a key counts below another cost', { hosts: { a: {}, b: { kernel: '6' } } }, { hosts: { b: { kernel: '6' } } }],
])('in the values of a cost, %s', (_, typed, expected) => {
  expect(valuesWithCost(['roll'], schema, schema.parse({ name: 'a', ...typed }))).toEqual(expected);
});
