import fc from 'fast-check';
import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { address, dnsLabel, freeForm, integer, oneLine, sizeGiB } from '../../../lib/schema/fields';
import { normalize } from '../../../lib/schema/normalize';
import { readSettings } from '../../../lib/schema/read';
import { problemsOf, PROPERTY } from '../../support/stack';

const pool = z.object({
  count: edit('action', integer(0, 9)),
  role: z.enum(['control-plane', 'worker']).default('worker'),
  disk: edit('live', sizeGiB.prefault('40GiB')),
  tags: z.array(z.string()).default([]),
  startOnBoot: z.boolean().optional(),
});
const schema = z.object({
  pools: edit('live', z.record(dnsLabel, pool).default({})),
  image: z.union([z.string(), z.object({ url: z.string() })]).optional(),
  values: freeForm,
});
const problemsWith = (input: unknown) => problemsOf(() => readSettings('It', schema, input));

test('normalize gives keys their proper names and scalars their types, and fills in no default', () => {
  const typed = {
    Pools: { ' CP': { COUNT: ' 3 ', Role: 'Control_Plane', disk: '', tags: 7, startonboot: 'no' } },
    image: { URL: ' a ' },
  };
  expect(normalize(schema, typed)).toStrictEqual({
    pools: { cp: { count: 3, role: 'control-plane', tags: ['7'], startOnBoot: false } },
    image: { url: 'a' },
  });
});

test('free-form values keep their keys and types', () => {
  const values = { Hubble: { Enabled: 'yes', port: ' 80 ', none: null } };
  expect(normalize(schema, { values })).toStrictEqual({ values });
});

test('a key that is given in two spellings is a problem, and neither value wins', () => {
  expect(problemsWith({ pools: { cp: { Count: 1, count: 2 }, CP: { count: 1 } }, Image: 'a', IMAGE: 'b' })).toEqual([
    'IMAGE: repeats "image"; keep one',
    'pools.cp.Count: repeats "count"; keep one',
    'pools.CP: repeats "cp"; keep one',
  ]);
});

test('settings mean the same after normalize, which components rely on', () => {
  const scalar = fc.constantFrom(3, ' 3', 'yes', 'Worker', '8g', '', null, ['a'], {});
  const mapping = (keys: string[], value: fc.Arbitrary<unknown>) => fc.dictionary(fc.constantFrom(...keys), value);
  const pools = mapping(['a', 'A', 'b'], mapping(['count', 'Count', 'role', 'Disk', 'tags'], scalar));
  const outcome = (input: unknown) => (problemsWith(input).length > 0 ? 'refused' : readSettings('It', schema, input));
  fc.assert(
    fc.property(fc.record({ Pools: pools, image: scalar }), (input) => {
      expect(outcome(normalize(schema, input))).toEqual(outcome(input));
    }),
    PROPERTY,
  );
});

describe('a key that takes a text or a list of texts', () => {
  const flags = z.object({ args: z.record(z.string(), z.union([oneLine, z.array(oneLine)])) });

  test('keeps the form that it was given in, and its commas', () => {
    const args = { a: ' x,y ', b: [1, 'x, y'], c: true, d: null };
    expect(readSettings('It', flags, { args })).toEqual({ args: { a: 'x,y', b: ['1', 'x, y'], c: 'true', d: '' } });
  });

  test('names the item that is wrong, or the forms that it takes', () => {
    expect(problemsOf(() => readSettings('It', flags, { args: { a: { b: 1 }, c: ['x', ['y']], d: 'x\ny' } }))).toEqual([
      'args.a: must be a single value or a list',
      'args.c[1]: must be a single value, not a list or a mapping',
      'args.d: is "x\\ny"; use one line of text',
    ]);
  });
});

test.each([
  [address, '10.0.0.1, 10.0.0.2,', ['10.0.0.1', '10.0.0.2']],
  [address, '10.0.0.1 10.0.0.2', ['10.0.0.1', '10.0.0.2']],
  [dnsLabel, 'a;b', ['a', 'b']],
  [integer(1, 9), '1,2', [1, 2]],
  [oneLine, 'echo a, b', ['echo a, b']],
  [oneLine, 'a, b\nc\n', ['a, b', 'c']],
  [address, '10.0.0.1, none', ['10.0.0.1, none']],
])('a text in place of a list is split only where no item can hold the separator: %#', (item, text, items) => {
  expect(normalize(z.array(item), text)).toEqual(items);
});

test('a long list of problems is cut off, and says how many there are', () => {
  const pools = Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`p${i}`, {}]));
  expect(() => readSettings('It', schema, { pools })).toThrow(/^It has 500 problems:\n(.*\n){100} {2}and 400 more$/);
});
