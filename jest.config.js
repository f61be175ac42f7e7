const shared = {
  transform: { '\\.ts$': '@sucrase/jest-plugin' },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

module.exports = {
  testTimeout: 30_000,
  // By default jest leaves one core idle, which on two is half of them.
  maxWorkers: '100%',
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
