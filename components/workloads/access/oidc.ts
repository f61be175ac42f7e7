import { certificatesIn } from '../../../lib/schema/certificates';
import type { Identity } from './kubeconfig';
import type { OidcAccessSettings } from './settings';

/** A user for whom kubectl runs kubelogin. Its plugin is called `oidc-login`, since Azure has a `kubelogin` too. */
export function kubeloginIdentity({ issuer, clientId, caFile, scopes }: OidcAccessSettings): Identity {
  const args = [
    ...['oidc-login', 'get-token', `--oidc-issuer-url=${issuer}`, `--oidc-client-id=${clientId}`],
    // kubelogin always asks for `openid`.
    ...scopes.filter((scope) => scope !== 'openid').map((scope) => `--oidc-extra-scope=${scope}`),
    ...(caFile ? [`--certificate-authority-data=${Buffer.from(certificatesIn(caFile)).toString('base64')}`] : []),
  ];
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: 'kubectl',
    args,
    interactiveMode: 'IfAvailable',
  };
  return { name: 'oidc', credentials: { exec } };
}
