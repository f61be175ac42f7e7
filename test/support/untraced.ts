// Pulumi renders a stack trace for each resource and each of its properties, which is most of the time of a mock run.
// They serve only its report of leaked promises and the source positions in state, and no test reads either.
import { Resource } from '@pulumi/pulumi';

Object.assign(require('@pulumi/pulumi/runtime/debuggable'), { debuggablePromise: (promise) => promise });
Object.assign(Resource, { callsites: () => [] });
