// What etcd demands of its flags, beyond the types.
import type { Problem } from '../../../../lib/schema/problems';
import { cipherSuite, Gates } from './names';
import { type Option, Options } from './options';
import { typeOf } from './table';
import { between, duration, forEach, form, isAddress, oneOf } from './values';

const TIMING = { 'heartbeat-interval': '100', 'election-timeout': '1000' };
const SET_BY_KUBEADM_FOR_3_6 = { 'feature-gates': 'InitialCorruptCheck=true', 'watch-progress-notify-interval': '5s' };

/** The flags that etcd 3.6 has turned into feature gates. It refuses one beside its gate. */
const GATE_OF_FLAG = {
  'experimental-initial-corrupt-check': 'InitialCorruptCheck',
  'experimental-compact-hash-check-enabled': 'CompactHashCheck',
};

function isBindable(url: string): boolean {
  const host = /^\s*https?:\/\/\[?(.*?)]?:\d+\s*$/.exec(url)?.[1];
  return !host || host === 'localhost' || isAddress(host);
}

export function* etcdProblems(given: Map<string, Option>, minor: number): Iterable<Problem> {
  const hasGates = typeOf('etcd', 'feature-gates', minor) !== undefined;
  const options = new Options(minor, given, { ...TIMING, ...(hasGates && SET_BY_KUBEADM_FOR_3_6) });
  yield* options.check({
    ...forEach('listen-client-urls listen-peer-urls listen-metrics-urls', form(isBindable, 'URLs with an IP address')),
    ...forEach('tls-min-version tls-max-version', oneOf('', 'TLS1.2', 'TLS1.3')),
    'auth-token': form(/^(simple|jwt|$)/, 'simple, or jwt with its options'),
    'auto-compaction-mode': oneOf('', 'periodic', 'revision'),
    'auto-compaction-retention': form(
      (text) => /^\d*$/.test(text) || !duration(text),
      'a count, or a duration such as 72h',
    ),
    'cipher-suites': cipherSuite(minor),
    'election-timeout': between(1, 50_000),
    'heartbeat-interval': between(1, 10_000),
    'initial-cluster-state': oneOf('new', 'existing'),
    'log-format': oneOf('', 'json', 'console'),
    'log-level': (text) => oneOf('', 'debug', 'info', 'warn', 'error', 'dpanic', 'panic', 'fatal')(text.toLowerCase()),
    logger: oneOf('zap'),
  });
  if (options.amount('election-timeout') < 5 * options.amount('heartbeat-interval')) {
    const [timeout, interval] = [options.text('election-timeout'), options.text('heartbeat-interval')];
    const message = `election-timeout (${timeout}) must be at least 5 times heartbeat-interval (${interval}); change one of them`;
    yield options.problem(Object.keys(TIMING), message);
  }
  if (options.text('tls-min-version') === 'TLS1.3' && options.text('cipher-suites')) {
    yield options.problem('cipher-suites', "can't be chosen when tls-min-version is TLS1.3; remove it");
  }
  if (!hasGates) return;

  yield* new Gates(options, 'feature-gates', 'etcdGate').problems();
  for (const name of options.givenNames().filter((flag) => flag.startsWith('experimental-'))) {
    yield* options.excludes(name, name.replace('experimental-', ''));
  }
  for (const [flag, gate] of Object.entries(GATE_OF_FLAG)) {
    if (options.isGiven(flag) && options.text('feature-gates').includes(gate)) {
      yield options.problem(flag, `has become the feature gate ${gate}, which is set too; remove the flag`);
    }
  }
}
