import { stripVTControlCharacters } from 'node:util';
import { progressViewFor } from '../../automation/cli/progress-view';
import { ProgressTracker } from '../../automation/progress/tracker';
import { componentType, stepType } from '../../lib/contracts/names';

const CLUSTER = `urn:pulumi:prod::p::${componentType('EksDistroCluster')}::cluster`;
const STORAGE = `urn:pulumi:prod::p::${componentType('LocalStorage')}::storage`;

function step(op: string, type: string, name: string, parent: string, inputs = {}): any {
  const state = { custom: true, parent, inputs };
  const urn = `urn:pulumi:prod::p::${type}::${name}`;
  return { op, type, urn, old: op === 'create' ? undefined : state, new: op === 'delete' ? undefined : state };
}

const ofNode = (op: string, kind: any, node: string) =>
  step(op, stepType(kind), `cluster-${node}`, CLUSTER, { node: { name: `prod-${node}` } });
const begin = (metadata): any => ({ resourcePreEvent: { metadata } });
const end = (metadata): any => ({ resOutputsEvent: { metadata } });
const whole = (steps) => steps.flatMap((one) => [begin(one), end(one)]);
const roll = (node: string) => [
  ofNode('same', 'Member', node),
  ...['Drain', 'VmRestart', 'Node'].map((kind) => ofNode('update', kind, node)),
];
const planOf = (nodes: string[], change = {}): any => ({
  stages: [{ nodes: nodes.map((node) => ({ name: `prod-${node}`, action: 'upgrade', drained: true, ...change })) }],
});

/** A run whose preview had these steps, shown on a stream with these properties. */
function watching(plan, previewed, terminal = {}, env = {}) {
  const written: string[] = [];
  const view = progressViewFor({ write: (text) => written.push(text), ...terminal } as any, env);
  const tracker = new ProgressTracker(plan, whole(previewed));
  view.show({ stack: 'prod', kind: 'phase', message: 'Updating prod' });
  return {
    view,
    written,
    feed(events) {
      for (const report of events.flatMap((event) => tracker.see(event))) view.show({ stack: 'prod', ...report });
    },
    lines: () => written.map((line) => line.replace(/^\d\d:\d\d:\d\d /, '').trimEnd()),
    frame: () => stripVTControlCharacters(written.at(-1)).trimEnd().split('\n'),
  };
}

beforeEach(() => jest.useFakeTimers({ now: 0 }));
afterEach(() => jest.useRealTimers());

describe('in a log', () => {
  test("an upgrade reads in the plan's words, with each node's place", () => {
    const steps = ['cp-01', 'cp-02'].flatMap(roll);
    const run = watching(planOf(['cp-01', 'cp-02']), steps);
    run.feed(whole(steps));
    expect(run.lines()).toEqual([
      'Updating prod',
      'cp-01: draining (node 1 of 2)',
      'cp-01: returning to service (node 1 of 2)',
      'cp-01: done (node 1 of 2)',
      'cp-02: draining (node 2 of 2)',
      'cp-02: returning to service (node 2 of 2)',
      'cp-02: done (node 2 of 2)',
    ]);
  });

  test('eleven objects of one component are one line', () => {
    const steps = [...Array(11).keys()].map((i) => step('create', `kubernetes:core/v1:Kind${i}`, 'storage', STORAGE));
    const run = watching(planOf([]), steps);
    run.feed(whole(steps));
    expect(run.lines()).toEqual(['Updating prod', expect.stringMatching(/^storage: creating/)]);
  });

  test.each([
    ['a node that the plan leaves in service', planOf([]), roll('cp-01')],
    ['a rebuilt node after its join', planOf(['cp-01'], { action: 'rebuild' }), roll('cp-01')],
    ['a node of a destroyed cluster', planOf(['cp-01'], { drained: false }), [ofNode('delete', 'Member', 'cp-01')]],
  ])('there is no word of a drain or a restart for %s', (_, plan, steps) => {
    const run = watching(plan, steps);
    run.feed(whole(steps));
    expect(run.lines().join()).not.toMatch(/drain|restart/);
  });

  test('a long step is recalled, a failed one is named, and a warning comes once', () => {
    const [, drain] = roll('cp-01');
    const run = watching(planOf(['cp-01']), roll('cp-01'));
    const warn = (message) => ({ diagnosticEvent: { severity: 'info#err', message: `${message}\n` } });
    run.view.markAsRead(['in the plan']);
    run.feed([begin(drain), warn('in the plan'), warn('going on by force'), warn('going on by force')]);
    jest.advanceTimersByTime(30_000);
    run.feed([{ resOpFailedEvent: { metadata: drain } }]);
    run.view.endPhase();
    expect(jest.getTimerCount()).toBe(0);
    expect(run.written.slice(1)).toEqual([
      '00:00:00 cp-01: draining\n',
      '00:00:00 warning: going on by force\n',
      '00:00:30 cp-01: still draining; 0 of 3 steps done\n',
      '00:00:30 cp-01: failed while draining\n',
    ]);
  });

  test.each([{ CI: 'true' }, { TERM: 'dumb' }])('a terminal gets plain lines with %j', (env) => {
    expect(watching(planOf([]), [], { isTTY: true }, env).written).toEqual(['00:00:00 Updating prod\n']);
  });
});

describe('at a terminal', () => {
  const nodes = ['cp-01', 'cp-02', 'cp-03'];

  test('each node has one row, and the last frame stays', () => {
    const run = watching(planOf(nodes), nodes.flatMap(roll), { isTTY: true });
    run.feed([...whole(roll('cp-01')), begin(roll('cp-02')[1])]);
    jest.advanceTimersByTime(65_000);
    expect(run.frame()).toEqual([
      'Updating prod: 3 of 9 steps done, 1 min 5 s',
      '  ✓ cp-01: done (node 1 of 3)',
      '  ⠋ cp-02: draining (node 2 of 3), 1 min 5 s',
    ]);
    run.feed([{ resOpFailedEvent: { metadata: roll('cp-02')[1] } }]);
    run.view.endPhase();
    expect(run.frame().at(-1)).toBe('  ✗ cp-02: failed while draining (node 2 of 3)');
    expect(jest.getTimerCount()).toBe(0);
  });

  test("nodes stand in the plan's order, whichever starts first", () => {
    const run = watching(planOf(nodes), nodes.flatMap(roll), { isTTY: true });
    run.feed(['cp-03', 'cp-01', 'cp-02'].map((node) => begin(roll(node)[1])));
    jest.advanceTimersByTime(1000);
    expect(
      run
        .frame()
        .join()
        .match(/cp-\d+/g),
    ).toEqual(nodes);
  });

  test('a small window keeps the rows that are busy', () => {
    const run = watching(planOf(nodes), nodes.flatMap(roll), { isTTY: true, rows: 4, columns: 20 });
    run.feed([...whole(['cp-01', 'cp-02'].flatMap(roll)), begin(roll('cp-03')[1])]);
    jest.advanceTimersByTime(1000);
    expect(run.frame()).toEqual(['Updating prod: 6 of ', '  ⠋ cp-03: draining ', '  and 2 more']);
  });
});

describe("onProgress's events", () => {
  const [, drain, restart, node] = roll('cp-01');
  const tracker = () => new ProgressTracker(planOf(['cp-01']), whole(roll('cp-01')));

  test("keep Pulumi's operation and name as their message, also for bookkeeping", () => {
    const one = tracker();
    const about = { urn: drain.urn, message: 'update cluster-cp-01' };
    const words = { subject: 'cp-01', activity: 'draining', node: { number: 1, total: 1 } };
    expect([...whole([drain]), begin(restart)].flatMap((event) => one.see(event))).toEqual([
      { kind: 'started', ...about, ...words, steps: { done: 0, total: 3 } },
      { kind: 'done', ...about, ...words, steps: { done: 1, total: 3 } },
      { kind: 'started', ...about, urn: restart.urn, steps: { done: 1, total: 3 } },
    ]);
  });

  test('finish a node, and lower the total, when its other steps turn out to be needless', () => {
    const one = tracker();
    const events = whole([drain, { ...restart, op: 'same' }, { ...node, op: 'same' }]);
    const last = events.flatMap((event) => one.see(event)).at(-1);
    expect(last).toMatchObject({ kind: 'info', subject: 'cp-01', steps: { done: 1, total: 1 } });
    expect(one.finish()).toEqual([]);
  });

  test('finish every subject at the end of a run, whatever the preview announced', () => {
    const one = tracker();
    for (const event of whole([drain])) one.see(event);
    expect(one.finish()).toMatchObject([{ kind: 'info', message: 'cp-01: done' }]);
  });
});
