// Downloads one file to standard output, for a caller that can't await. Standard input has the request as JSON.
const { readFileSync } = require('node:fs');
const { rootCertificates } = require('node:tls');
const { EnvHttpProxyAgent, interceptors, request } = require('undici');

async function download({ url, ca }) {
  const tls = ca ? { ca: [...rootCertificates, ca] } : {};
  const agent = new EnvHttpProxyAgent({ connect: tls, requestTls: tls });
  const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 5 }));
  const { statusCode, body } = await request(url, { dispatcher });
  if (statusCode !== 200) throw new Error(`HTTP ${statusCode}`);
  body.on('error', fail).pipe(process.stdout);
}

function fail(error) {
  console.error(error.message || error.code);
  process.exit(1);
}

download(JSON.parse(readFileSync(0, 'utf8'))).catch(fail);
