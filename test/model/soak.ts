import '../support/loopback-only.js';
import fc from 'fast-check';
import { histories } from './histories';
import { play } from './play';

// npm run soak -- [histories] [seed]
const [numRuns = 10_000, seed = Date.parse(new Date().toISOString()) % 1e9] = process.argv.slice(2).map(Number);
let played = 0;

async function playAndCount(history) {
  await play(history);
  if (++played % 500 === 0) console.log(`${played} histories`);
}

console.log(`Playing ${numRuns} histories from seed ${seed}`);
fc.assert(fc.asyncProperty(histories, playAndCount), { seed, numRuns, includeErrorInReport: true }).then(
  () => console.log(`${numRuns} passed, 0 failed`),
  (error) => {
    console.error(error.message);
    process.exitCode = 1;
  },
);
