import { MIRRORS_LIBRARY } from '../../../lib/mirrors/machine';
import { type Script, script, withTimeoutFactor } from '../../../lib/ssh/script';
import { type ClusterContext, timeoutFactorOf } from '../shared/context';

const stepScript = (step: string, seconds: number, ...libraries: string[]): Script =>
  script(__dirname, step, seconds, ['snap', ...libraries]);

export const SCRIPTS = {
  prepare: stepScript('prepare', 2400, MIRRORS_LIBRARY, '../../shared/scripts/machine'),
  init: stepScript('init', 1200, 'settings', '../../shared/scripts/api-address'),
  isJoined: stepScript('is-joined', 900),
  invite: stepScript('invite', 900),
  join: stepScript('join', 1800, 'settings'),
  settle: stepScript('settle', 900, 'settings'),
  configure: stepScript('configure', 2400, 'settings'),
  addons: stepScript('addons', 2400),
  reset: stepScript('reset', 600),
};

/** Returns a script for a step that runs it directly, with its timeouts scaled to `rollout.healthTimeout`. */
export const scriptFor = ({ healthSeconds }: ClusterContext, name: keyof typeof SCRIPTS): Script =>
  withTimeoutFactor(SCRIPTS[name], timeoutFactorOf(healthSeconds));
