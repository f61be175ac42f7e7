import { makePlan } from '../../automation/plan';
import { componentType, stepType } from '../../lib/contracts/names';

const CHART = `urn:pulumi:s::p::${componentType('HelmChart')}::shop`;
const RELEASE = 'kubernetes:helm.sh/v3:Release';
const release = (more = {}) => ({ name: 'shop', namespace: 'shop', version: 'v1.0.0', ...more });

function child(op: string, type: string, before: object, after?: object) {
  const [old, next] = [before, after].map((inputs) => inputs && { inputs, outputs: inputs, parent: CHART });
  return {
    resourcePreEvent: { metadata: { op, type, urn: CHART.replace('::shop', `$${type}::shop`), old, new: next } },
  };
}

function planOf(changedValues: string[], ...children: object[]) {
  const metadata = {
    op: 'same',
    type: componentType('HelmChart'),
    urn: CHART,
    old: {},
    new: { outputs: { changedValues } },
  };
  const events: any[] = [{ resourcePreEvent: { metadata } }, ...children, { resOutputsEvent: { metadata } }];
  return makePlan({ stack: 's', events });
}

test('the plan names the new version and the changed values', () => {
  const { other } = planOf(['a.b', 'c'], child('update', RELEASE, release(), release({ version: '1.1.0' })));
  expect(other).toEqual(['Chart shop: version v1.0.0 → 1.1.0; gets new values for a.b and c']);
});

test('an edited file is named, and a version that lacks only its v is not', () => {
  const revision = child('update', stepType('ChartRevision'), { content: 'a' }, { content: 'b' });
  const { other } = planOf([], revision, child('update', RELEASE, release(), release({ version: '1.0.0' })));
  expect(other).toEqual(['Chart shop: has edited files']);
});

test('a move is destructive only if the release holds data', () => {
  const move = (holds: string[]) =>
    planOf(
      [],
      child('replace', RELEASE, release(), release({ namespace: 'web' })),
      child('replace', stepType('ChartData'), release({ holds }), {}),
    );
  expect(move([])).toMatchObject({
    outcome: 'change',
    other: ['Chart shop: uninstalls the release shop/shop, and installs web/shop'],
  });
  expect(move(['the claim shop/a'])).toMatchObject({
    outcome: 'destructive',
    dataLoss: ['Helm release shop/shop: the claim shop/a'],
  });
});
