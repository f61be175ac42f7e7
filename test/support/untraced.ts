// Pulumi renders a stack trace for each resource and each of its properties, which is most of the time of a mock run.
// They serve only its report of leaked promises and the source positions in state, and no test reads either.
import { createRequire } from 'node:module';
import { Resource } from '@pulumi/pulumi';

const debuggable = createRequire(__filename)('@pulumi/pulumi/runtime/debuggable');
Object.assign(debuggable, { debuggablePromise: (promise) => promise });
Object.assign(Resource, { callsites: () => [] });
