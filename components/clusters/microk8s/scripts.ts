import { MIRRORS_LIBRARY } from '../../../lib/mirrors/machine';
import { type Script, script, withTimeoutFactor } from '../../../lib/ssh/script';
import { type ClusterContext, timeoutFactorOf } from '../shared/context';

const at = (step: string, seconds: number, ...libraries: string[]): Script =>
  script(__dirname, step, seconds, ['snap', ...libraries]);

export const SCRIPTS = {
  prepare: at('prepare', 2400, MIRRORS_LIBRARY, '../../shared/scripts/machine'),
  init: at('init', 1200, 'settings', '../../shared/scripts/vip'),
  isJoined: at('is-joined', 900),
  invite: at('invite', 900),
  join: at('join', 1800, 'settings'),
  settle: at('settle', 900, 'settings'),
  configure: at('configure', 2400, 'settings'),
  addons: at('addons', 2400),
  reset: at('reset', 600),
};

/** Returns a script for a step that runs it directly, with its timeouts scaled to `rollout.healthTimeout`. */
export const scriptFor = ({ healthSeconds }: ClusterContext, name: keyof typeof SCRIPTS): Script =>
  withTimeoutFactor(SCRIPTS[name], timeoutFactorOf(healthSeconds));
