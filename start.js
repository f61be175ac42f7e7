// Runs index.ts. tsx keeps what it has compiled, where Pulumi's own ts-node would compile every file in each run.
require('tsx/cjs');
module.exports = require('./index.ts');
