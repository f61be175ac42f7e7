import { MIRRORS_LIBRARY } from '../../../lib/mirrors/machine';
import { type Script, script } from '../../../lib/ssh/script';

const at = (step: string, seconds: number, ...libraries: string[]): Script =>
  script(__dirname, step, seconds, libraries);

export const SCRIPTS = {
  prepare: at(
    'prepare',
    2400,
    'node',
    'artifacts',
    'images',
    'control-plane',
    'preflight',
    MIRRORS_LIBRARY,
    '../../shared/scripts/machine',
  ),
  init: at('init', 900, 'node', 'control-plane', 'founding', '../../shared/scripts/vip'),
  joinControlPlane: at('join-control-plane', 1200, 'node', 'control-plane', 'founding', 'joining'),
  joinWorker: at('join-worker', 900, 'node', 'joining'),
  configureControlPlane: at('configure-control-plane', 2400, 'node', 'images', 'control-plane'),
  configureWorker: at('configure-worker', 600, 'node'),
  timers: at('timers', 1200),
  snapshot: at('snapshot', 1200, 'control-plane', 'proxy', 's3'),
  renewCertificates: at('renew-certificates', 1200, 'control-plane'),
  fetchSnapshot: at('fetch-snapshot', 1800, 'control-plane', 'proxy', 's3'),
  halt: at('halt', 600, 'node'),
  restore: at('restore', 1200, 'node', 'control-plane', 'founding'),
  reset: at('reset', 600, 'node'),
};
