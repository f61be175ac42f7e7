// Usage: oidc-server.mjs ISSUER, in a folder with server.crt and server.key.
// A real OpenID Connect provider, in which alice is always logged in and agrees to everything.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import Provider from 'oidc-provider';

const issuer = new URL(process.argv[2]);
const provider = new Provider(issuer.origin, {
  clients: [{ client_id: 'kubernetes', token_endpoint_auth_method: 'none', redirect_uris: ['http://localhost:8000'] }],
  claims: { openid: ['sub'], profile: ['name'], email: ['email'], groups: ['groups'] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: ['/Developers', 'system:masters'] }) }),
});

async function agree(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: 'alice', clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: 'alice' }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
createServer({ cert: readFileSync('server.crt'), key: readFileSync('server.key') }, (request, response) =>
  (request.url.startsWith('/interaction/') ? agree : serve)(request, response),
).listen(issuer.port, issuer.hostname);
