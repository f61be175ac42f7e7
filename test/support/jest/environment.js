// Runs a test file on the worker's own globals, where jest would make it a sandbox. The packages that runtime.js shares
// between files live there, and Pulumi's `instanceof Promise` would not know a sandbox's promises.
const { Socket } = require('node:net');
const { ModernFakeTimers } = require('@jest/fake-timers');
const { ModuleMocker } = require('jest-mock');

require('../loopback-only');
require('./shortcuts');

// What jest keeps on the global object for one file.
const FILE_STATE = ['EVENT_HANDLERS', 'JEST_STATE_SYMBOL', 'RETRY_TIMES', 'TEST_TIMEOUT_SYMBOL'];

/** Forgets the mock engine and the configuration, but not the resource types that the loaded SDKs have registered. */
function resetPulumi() {
  if (!globalThis.globalStore) return;
  const { resourceModules, resourcePackages } = globalThis.globalStore;
  const { LocalStore } = require('@pulumi/pulumi/runtime/state');
  require('@pulumi/pulumi/runtime/settings').resetOptions();
  Object.assign(globalThis.globalStore, new LocalStore(), { resourceModules, resourcePackages });
}

module.exports = class WorkerEnvironment {
  global = globalThis;
  moduleMocker = new ModuleMocker(globalThis);
  #before = {
    console,
    connect: Socket.prototype.connect,
    cwd: process.cwd(),
    env: { ...process.env },
    exit: process.exit,
    exitCode: process.exitCode,
  };

  constructor({ projectConfig }) {
    this.fakeTimersModern = new ModernFakeTimers({ config: projectConfig, global: globalThis });
  }

  getVmContext = () => globalThis;
  exportConditions = () => ['node'];

  async setup() {
    // Jest has just raised it to 100, and every error pays for its frames.
    Error.stackTraceLimit = 20;
  }

  /** Leaves the next file the process as this one found it. Jest itself restores the spies. */
  async teardown() {
    const { console, connect, cwd, env, exit, exitCode } = this.#before;
    this.fakeTimersModern.dispose();
    globalThis.console = console;
    Socket.prototype.connect = connect;
    Object.assign(process, { exit, exitCode }).chdir(cwd);
    for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
    Object.assign(process.env, env);
    for (const symbol of Object.getOwnPropertySymbols(globalThis)) {
      if (FILE_STATE.includes(symbol.description)) delete globalThis[symbol];
    }
    resetPulumi();
  }
};
