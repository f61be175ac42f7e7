import { execFileSync, spawnSync } from 'node:child_process';
import { expandIpv6Address } from '../../../../lib/net';

const LIBRARY = 'components/clusters/eks-distro/scripts/signing-request.sh';
const OWN = 'DNS:worker-01,IP:192.168.30.61,IP:2001:db8:30::6a';

function request(names = OWN, subject = '/O=system:nodes/CN=system:node:worker-01', ...more: string[]) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '/dev/null'];
  const extensions = [...(names ? [`subjectAltName=${names}`] : []), ...more].flatMap((one) => ['-addext', one]);
  const argv = ['req', '-new', '-config', '/dev/null', ...key, '-subj', subject, ...extensions];
  return execFileSync('openssl', argv, { encoding: 'utf8', stdio: 'pipe' });
}

/** The fields are encoded as Go's `urlquery` does. */
function verdict(pem: string, { name = 'csr-x7k2p', user = 'system:node:worker-01', usage = 'server auth' } = {}) {
  const encoded = (text: string) => encodeURIComponent(text).replaceAll('%20', '+');
  const fields = [encoded(name), btoa(pem), encoded(`[digital signature ${usage}]`), encoded(user)];
  const addresses = `192.168.30.61 ${expandIpv6Address('2001:db8:30::6a')}`;
  const script = `set -uo pipefail; source ${LIBRARY}
    addresses_of() { [[ $1 != worker-01 ]] || echo ${addresses}; }
    check_request "$@"`;
  const { status, stdout } = spawnSync('bash', ['-c', script, 'bash', ...fields], { encoding: 'utf8' });
  return status === 0 ? 'approved' : stdout.trim();
}

test("a request for a node's own name and addresses, or for some of them, is approved", () => {
  expect(verdict(request())).toBe('approved');
  expect(verdict(request('IP:192.168.30.61'), { usage: 'key encipherment server auth' })).toBe('approved');
});

test.each([
  ['IP:192.168.30.50', 'ip address:192.168.30.50'],
  ['IP:192.168.30.6', 'ip address:192.168.30.6'],
  ['IP:2001:db8:30::6', 'ip address:2001:db8:30:0:0:0:0:6'],
  ['DNS:kubernetes', 'dns:kubernetes'],
  ['DNS:*', 'dns:*'],
  ['DNS:192.168.30.61', 'dns:192.168.30.61'],
  ['URI:https://worker-01', 'uri:https://worker-01'],
])('a request that also has %s is not', (name, shown) => {
  expect(verdict(request(`${OWN},${name}`))).toBe(`the stack did not give "${shown}" to worker-01`);
});

test('nor is one with another requester, subject, usage, extension or form', () => {
  const stranger = { user: 'system:node:worker-09' };
  expect(verdict(request(), { user: 'ops' })).toBe('no kubelet made it');
  expect(verdict(request(), { name: '--all' })).toBe('no kubelet made it');
  expect(verdict(request(), stranger)).toBe('its subject is not worker-09, which made it');
  expect(verdict(request(OWN, '/O=system:nodes/CN=system:node:worker-09'), stranger)).toMatch(/has no node worker-09/);
  expect(verdict(request(OWN, '/O=system:masters/CN=system:node:worker-01'))).toMatch(/^its subject is not/);
  expect(verdict(request(), { usage: 'server auth client auth' })).toMatch(/other usages/);
  expect(verdict(request(OWN, undefined, 'basicConstraints=CA:TRUE'))).toMatch(/did not give .*ca:true/);
  expect(verdict(request(''))).toMatch(/not encoded as/);
  expect(verdict(request() + request('DNS:kubernetes'))).toMatch(/not encoded as/);
});
