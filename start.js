// Runs index.ts. tsx keeps what it has compiled, where Pulumi's own ts-node would compile every file in each run.
// The SDK comes first, as tsx slows down whatever is loaded after it.
require('@pulumi/pulumi');
require('tsx/cjs');
module.exports = require('./index.ts');
