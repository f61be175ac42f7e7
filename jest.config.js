const { availableParallelism } = require('node:os');

const shared = {
  transform: { '\\.ts$': '@sucrase/jest-plugin' },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

module.exports = {
  testTimeout: 30_000,
  // The tests wait for their servers much of the time, so there are more workers than cores.
  maxWorkers: availableParallelism() + 1,
  projects: [
    {
      ...shared,
      displayName: 'unit',
      testEnvironment: '<rootDir>/test/support/jest/environment.js',
      runtime: '<rootDir>/test/support/jest/runtime.js',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
    },
    { ...shared, displayName: 'lab', testMatch: ['<rootDir>/test/lab/**/*.scenario.ts'] },
  ],
};
