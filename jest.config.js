const shared = {
  transform: { '\\.ts$': ['ts-jest', { diagnostics: false }] },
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
      setupFiles: ['<rootDir>/test/support/loopback-only.js'],
      testMatch: ['<rootDir>/test/**/*.test.ts'],
    },
    { ...shared, displayName: 'lab', testMatch: ['<rootDir>/test/lab/**/*.scenario.ts'] },
  ],
};
