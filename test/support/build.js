const { execFileSync } = require('node:child_process');

// Some tests run what is shipped.
module.exports = () => execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { stdio: 'inherit' });
