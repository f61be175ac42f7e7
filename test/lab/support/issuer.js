// Publishes an OIDC issuer's keys on port 8443, and is an HTTP proxy on port 3128 that leads only there.
const { readFileSync } = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const { connect } = require('node:net');

const [issuer, keys] = process.argv.slice(2);
const discovery = JSON.stringify({ issuer, jwks_uri: new URL('/keys', issuer) });

https
  .createServer({ cert: readFileSync('issuer.crt'), key: readFileSync('issuer.key') }, (request, response) =>
    response.setHeader('content-type', 'application/json').end(request.url === '/keys' ? keys : discovery),
  )
  .listen(8443, '127.0.0.1');

http
  .createServer()
  .on('connect', (_request, client) => {
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(8443, '127.0.0.1')).pipe(client);
  })
  .listen(3128, '127.0.0.1');
