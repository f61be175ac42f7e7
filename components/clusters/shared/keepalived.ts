import { addressToNumber } from '../../../lib/net';
import { timeoutFactorOf } from './context';
import { type Files, lines } from './documents';
import { type CommonSettings, routerIdOf } from './settings';

/**
 * Returns keepalived's configuration file, or none for a cluster without a VIP. The node's script fills in @INTERFACE@.
 * The health check ignores etcd, so that the VIP stays up without quorum. `login` is the path of a client certificate
 * and its key, without their extensions.
 */
export function keepalivedFiles(settings: CommonSettings, address: string, apiPort: number, login?: string): Files {
  if (!settings.vip) return {};
  const curl = `/usr/bin/curl${login ? ` --cert ${login}.crt --key ${login}.key` : ''}`;
  const readyz = `https://127.0.0.1:${apiPort}/readyz?exclude=etcd&exclude=etcd-readiness`;
  const factor = timeoutFactorOf(settings.rollout.healthTimeout);
  const config = lines(
    'global_defs {',
    '  enable_script_security',
    `  script_user ${login ? 'root' : 'nobody'}`,
    '  vrrp_version 3',
    '  vrrp_garp_master_refresh 30',
    '}',
    'vrrp_script api {',
    `  script "${curl} --silent --fail --insecure --max-time ${3 * factor} --output /dev/null ${readyz}"`,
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
  return { '/etc/keepalived/keepalived.conf': config };
}
