// Work that takes much of a test's time, and that no test looks at.
const tls = require('node:tls');

// Pulumi loads a TypeScript compiler and most of npm to serialize functions, which this project never asks of it.
for (const name of ['codePaths', 'serializeClosure']) {
  const file = require.resolve(`@pulumi/pulumi/runtime/closure/${name}`);
  require.cache[file] ??= { exports: {}, loaded: true };
}

// Node parses the certificates and the key anew for each connection, which costs as much as the handshake.
const { connect } = tls;
const contexts = new Map();
tls.connect = (options, ...rest) => {
  if (typeof options !== 'object' || options.secureContext) return connect(options, ...rest);
  const { ca, cert, key, ciphers, minVersion, maxVersion } = options;
  const id = JSON.stringify([ca, cert, key, ciphers, minVersion, maxVersion]);
  if (!contexts.has(id)) contexts.set(id, tls.createSecureContext(options));
  return connect({ ...options, secureContext: contexts.get(id) }, ...rest);
};
