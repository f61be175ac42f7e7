// Adds a worker on request. Run it in the project's directory, with Pulumi's backend and passphrase set:
//
//   STACK=prod TOKEN=… node add-worker-service.js
//   curl -H "Authorization: Bearer $TOKEN" -d '{"name": "build-01", "address": "192.168.30.121", "vmId": 421}' \
//     http://127.0.0.1:8080/workers
const { createHash, timingSafeEqual } = require('node:crypto');
const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');
const { StackClient, StackError } = require('proxmox-eksd/automation');

const { STACK, TOKEN, POOL = 'worker', LISTEN = '127.0.0.1', PORT = '8080' } = process.env;
if (!STACK || !TOKEN) throw new Error('Set STACK, and TOKEN to a long random text.');

const STATUS = { 'bad-config': 422, locked: 409, aborted: 409 };
const client = new StackClient({ stack: STACK, env: { TOKEN: undefined } });
const stopping = new AbortController();
const hash = (text = '') => createHash('sha256').update(text).digest();

// An update applies the whole stack file, so refuse if somebody's pending edit would disrupt a node.
const isHarmless = (plan) =>
  plan.outcome !== 'destructive' && plan.stages.every(({ nodes }) => nodes.every(({ drained }) => !drained));

async function answer(request) {
  const { method, url, headers } = request;
  if (!timingSafeEqual(hash(headers.authorization), hash(`Bearer ${TOKEN}`))) return [401, { error: 'wrong token' }];
  if (method !== 'POST' || url !== '/workers') return [404, { error: 'use POST /workers' }];
  const fits = Number(headers['content-length']) <= 4096;
  const node = fits && (await json(request).catch(() => undefined));
  if (node?.constructor !== Object) return [400, { error: 'send a JSON object of at most 4 KiB, such as {}' }];

  const { edits } = await client.addNode(POOL, node, {
    approve: isHarmless,
    signal: stopping.signal,
    onProgress: ({ kind, message }) => console.log(kind, message),
  });
  // Commit these, or the next merge removes the worker again.
  return [201, { edits, nodes: (await client.outputs()).nodes }];
}

function failure(error) {
  console.error(error.message);
  if (!(error instanceof StackError)) return [500, { error: 'see the log' }];
  return [STATUS[error.code] ?? 502, { error: error.message, code: error.code, edits: error.edits }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(failure);
  response.writeHead(status, { 'content-type': 'application/json', connection: 'close' }).end(JSON.stringify(body));
}).listen(Number(PORT), LISTEN, () => console.log(`listening on http://${LISTEN}:${server.address().port}`));

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    stopping.abort();
    server.close();
  });
}
