import fc from 'fast-check';
import { histories } from './histories';
import { play } from './play';

test('whatever happens and whatever fails, the stream rebuilds Jira', async () => {
  await fc.assert(fc.asyncProperty(histories, play), { seed: 1, numRuns: 40, endOnFailure: true });
}, 120_000);
