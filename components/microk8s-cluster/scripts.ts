import { type ClusterContext, timeoutFactorOf } from '../rollout/context';
import { type Script, script, withTimeoutFactor } from '../ssh/script';

const at = (step: string, seconds: number, ...libraries: string[]): Script =>
  script(__dirname, step, seconds, ['snap', ...libraries]);

export const SCRIPTS = {
  prepare: at('prepare', 2400, '../../mirrors/scripts/mirrors', '../../cluster/scripts/machine'),
  init: at('init', 1200, 'settings', '../../cluster/scripts/vip'),
  isJoined: at('is-joined', 900),
  invite: at('invite', 900),
  join: at('join', 1800, 'settings'),
  settle: at('settle', 900, 'settings'),
  configure: at('configure', 2400, 'settings'),
  addons: at('addons', 2400),
  reset: at('reset', 600),
};

/** For a step that runs a script itself, with the timeouts that suit the cluster's machines. */
export const scriptFor = ({ healthSeconds }: ClusterContext, name: keyof typeof SCRIPTS): Script =>
  withTimeoutFactor(SCRIPTS[name], timeoutFactorOf(healthSeconds));
