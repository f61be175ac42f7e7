import { createHash } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../../lab';

/** Starts the npm package oidc-provider on the lab's gateway, with a CA of its own that no node trusts. */
export async function startOidcProvider() {
  const cwd = mkdtempSync(join(lab.paths.stateDir, 'oidc-'));
  const [issuer, caFile] = [`https://${lab.GATEWAY}:5556`, join(cwd, 'ca.crt')];
  await lab.exec(['bash', require.resolve('../../../lab/runtime/make-certificates.sh'), lab.GATEWAY], { cwd });
  const server = lab.exec(['node', join(__dirname, 'oidc-server.mjs'), issuer], { cwd, reject: false });
  const discovery = ['curl', '--fail', '--cacert', caFile, `${issuer}/.well-known/openid-configuration`] as const;
  await lab.waitUntil('the OIDC provider answers', 60, () => lab.exec(discovery).then(Boolean, () => false));

  /** Logs in as kubelogin would with these arguments, by the authorization code flow, and returns the ID token. */
  async function logIn(args: string[]): Promise<string> {
    const flag = (name: string) => args.flatMap((arg) => arg.split(`--${name}=`).slice(1));
    writeFileSync(join(cwd, 'given.crt'), Buffer.from(flag('certificate-authority-data')[0], 'base64'));
    const curl = async (...words: string[]) =>
      (await lab.exec(['curl', '-sS', '--cacert', 'given.crt', '-b', 'jar', '-c', 'jar', ...words], { cwd })).stdout;
    const client = { client_id: flag('oidc-client-id')[0], redirect_uri: 'http://localhost:8000' };
    const code_verifier = 'v'.repeat(43);
    const request = {
      ...{ ...client, response_type: 'code', scope: ['openid', ...flag('oidc-extra-scope')].join(' ') },
      code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
      code_challenge_method: 'S256',
    };
    let url = `${flag('oidc-issuer-url')[0]}/auth?${new URLSearchParams(request)}`;
    while (url.startsWith(issuer)) url = await curl('--output', '/dev/null', '--write-out', '%{redirect_url}', url);
    const grant = { ...client, grant_type: 'authorization_code', code: new URL(url).searchParams.get('code') };
    const form = new URLSearchParams({ ...grant, code_verifier });
    return JSON.parse(await curl('--data', `${form}`, `${issuer}/token`)).id_token;
  }

  return { issuer, caFile, logIn, stop: () => (server.kill(), server) };
}
