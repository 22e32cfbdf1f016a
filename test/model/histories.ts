import fc from 'fast-check';
import { HOUR, MINUTE, SECOND } from '../../lambda/time';

const change = fc.record({
  action: fc.constantFrom(
    ...(['create', 'edit', 'edit', 'transition', 'comment', 'move', 'resolve', 'resolve', 'reopen', 'reopen'] as const),
    ...(['unassign', 'assign', 'delete', 'hide', 'reveal', 'unindex', 'reindex', 'expire', 'renew', 'renew'] as const),
  ),
  issue: fc.nat(3),
  // Mostly within one second, where Data Center cannot tell two edits apart.
  after: fc.constantFrom(1, 1, 300, 2 * SECOND),
  lag: fc.constantFrom(0, 0, 0, 30 * SECOND, 3 * MINUTE, 9 * MINUTE, 2 * HOUR),
});

const poll = fc.record({
  action: fc.constant('poll' as const),
  after: fc.constantFrom(1, 1, MINUTE, MINUTE, 7 * MINUTE, 20 * MINUTE),
  instance: fc.constantFrom('warm', 'warm', 'other', 'cold'),
  fault: fc.constantFrom(
    ...['none', 'none', 'none', 'crash before', 'crash after', 'overlap', 'short 429', 'long 429', 'server error'],
    ...['reply lost', 'unprocessed', 'entry refused', 'bus missing'],
  ),
  faultAt: fc.nat(24),
  /** A change that lands between two of the poll's requests to Jira. */
  meanwhile: fc.option(fc.tuple(fc.nat(9), change), { freq: 2 }),
});

export const histories = fc.record({
  kind: fc.constantFrom('cloud', 'data-center'),
  nodeLags: fc.constantFrom([0], [0], [0, 90 * SECOND]),
  pageCap: fc.constantFrom(Infinity, Infinity, 2),
  /** Issues that nobody touches. Beyond 100, Cloud is asked for recent changes only. */
  bystanders: fc.oneof({ arbitrary: fc.constant(0), weight: 9 }, fc.constant(101)),
  steps: fc.array(fc.oneof({ arbitrary: change, weight: 3 }, { arbitrary: poll, weight: 2 }), {
    minLength: 4,
    maxLength: 30,
    size: 'max',
  }),
});
