module.exports = {
  roots: ['<rootDir>/test'],
  globalSetup: '<rootDir>/test/support/build.js',
  setupFiles: ['<rootDir>/test/support/loopback-only.js'],
  testTimeout: 60_000,
  maxWorkers: '100%',
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // These are ESM only.
  transformIgnorePatterns: ['/node_modules/(?!p-limit|yocto-queue|@exodus/bytes)'],
};
