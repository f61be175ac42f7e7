import { addressToNumber } from '../../../lib/net';
import { timeoutFactorOf } from './context';
import { lines } from './documents';
import { type CommonSettings, routerIdOf } from './settings';

/** The node's script fills in @INTERFACE@. The health check ignores etcd, so that the VIP stays up without quorum. */
export function keepalivedConfig(settings: CommonSettings, address: string, apiPort: number): string {
  const readyz = `https://127.0.0.1:${apiPort}/readyz?exclude=etcd&exclude=etcd-readiness`;
  const factor = timeoutFactorOf(settings.rollout.healthTimeout);
  return lines(
    'global_defs {',
    '  enable_script_security',
    '  script_user nobody',
    '  vrrp_version 3',
    '  vrrp_garp_master_refresh 30',
    '}',
    'vrrp_script api {',
    `  script "/usr/bin/curl --silent --fail --insecure --max-time ${3 * factor} --output /dev/null ${readyz}"`,
    `  interval ${factor}`,
    `  timeout ${4 * factor}`,
    '  fall 2',
    '  rise 1',
    '  init_fail',
    '}',
    'vrrp_instance api {',
    '  state BACKUP',
    '  nopreempt',
    '  interface @INTERFACE@',
    `  virtual_router_id ${routerIdOf(settings)}`,
    `  priority ${100 + ((addressToNumber(address) * 37) % 150)}`,
    '  advert_int 1',
    '  virtual_ipaddress {',
    `    ${settings.vip}/32`,
    '  }',
    '  track_script {',
    '    api',
    '  }',
    '}',
  );
}
