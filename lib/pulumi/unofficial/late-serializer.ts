// To serialize functions, Pulumi's SDK loads a TypeScript compiler and most of npm as it starts, which takes half a
// second. The program serializes none, so this puts that off until the first use. Import it before the SDK.
// Tried on the SDK 3.248.0. If that moves these files, runs only get slower.
import { createRequire } from 'node:module';
import { join } from 'node:path';

type Functions = Record<string, (...args: unknown[]) => unknown>;

const load = createRequire(__filename);

function loadOnFirstCall(module: string, names: readonly string[]): void {
  const file = join(load.resolve('@pulumi/pulumi'), `../runtime/closure/${module}.js`);
  const late: Functions = {};
  for (const name of names) {
    late[name] = (...args): unknown => {
      if (load.cache[file]?.exports === late) delete load.cache[file];
      return (load(file) as Functions)[name]?.(...args);
    };
  }
  load.cache[file] ??= { exports: late, loaded: true } as NodeJS.Module;
}

loadOnFirstCall('serializeClosure', ['serializeFunction', 'serializeFunctionAsync']);
loadOnFirstCall('codePaths', ['computeCodePaths']);
