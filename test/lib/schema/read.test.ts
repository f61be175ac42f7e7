import fc from 'fast-check';
import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { dnsLabel, freeForm, integer, sizeGiB } from '../../../lib/schema/fields';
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
    Pools: { ' CP': { COUNT: ' 3 ', Role: 'Control-Plane', disk: '', tags: 7, startonboot: 'no' } },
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
