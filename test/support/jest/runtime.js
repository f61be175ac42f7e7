// Jest loads every module anew for each test file, which for Pulumi's SDKs takes longer than the tests do.
// Here Node loads each package once for a worker. The project's own modules still start afresh, and can be mocked.
const { createRequire, isBuiltin } = require('node:module');
const { compileFunction } = require('node:vm');
const Runtime = require('jest-runtime').default;

// jest-circus holds a file's tests, and a test checks which imports load the AWS SDK.
const isShared = (name) => name && !isBuiltin(name) && !/^(\.|\/|jest-circus|@pulumi\/aws)/.test(name);

/**
 * Jest tracks the running test with AsyncLocalStorage, which doubles the cost of every promise in the worker. This does
 * the same for tests that run in turn. Concurrent ones can't have snapshots, or use `expect.assertions`.
 */
class RunningTest {
  #test;
  getStore = () => this.#test;

  run(test, work) {
    const outer = this.#test;
    this.#test = test;
    return Promise.resolve(work()).finally(() => (this.#test = outer));
  }
}

const compiled = new Map();

module.exports = class SharingRuntime extends Runtime {
  constructor(...args) {
    super(...args);
    const { executor } = this;
    // One function for each module lets V8 keep its compiled code from file to file.
    executor.compile = (source, filename) => {
      if (compiled.get(filename)?.source !== source) {
        compiled.set(filename, {
          source,
          run: compileFunction(source, executor.injectedModuleParameters, { filename }),
        });
      }
      return compiled.get(filename).run;
    };
  }

  /** Node's `createRequire` takes a path that ends in a slash for a folder, and jest's for a file. */
  requireModuleOrMock(from, name) {
    return super.requireModuleOrMock(from.replace(/\/$/, '/index.js'), name);
  }

  requireModule(from, name, ...rest) {
    if (name === 'node:async_hooks' && from.includes('jest-circus')) return { AsyncLocalStorage: RunningTest };
    return isShared(name) ? createRequire(from)(name) : super.requireModule(from, name, ...rest);
  }
};
