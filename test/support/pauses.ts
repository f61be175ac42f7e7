import timers from 'node:timers/promises';

const SPEED = 20;

/**
 * For the tests of a file or a group, shortens each pause of `node:timers/promises`, and moves `Date.now` on by the rest.
 * A deadline, which is a pause that can be aborted, keeps its length, so a slow machine fails no test.
 */
export function skipPauses() {
  const [sleep, now] = [timers.setTimeout, Date.now];
  let skipped = 0;

  async function skip(ms: number, value, options) {
    if (options?.signal) return sleep(ms, value, options);
    const end = now() + skipped + ms;
    await sleep(ms / SPEED, value, options);
    skipped = Math.max(skipped, end - now());
    return value;
  }

  beforeEach(() => {
    timers.setTimeout = skip;
    Date.now = () => now() + skipped;
  });
  afterEach(() => {
    timers.setTimeout = sleep;
    Date.now = now;
  });
}
