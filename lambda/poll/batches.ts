import { chunk } from 'es-toolkit';
import pLimit from 'p-limit';
import { mapSettled } from '../concurrency';
import { OutOfTimeError, TooLargeError } from '../errors';
import { SINGLE_READS } from '../jira/reader';
import { Allowance, MAX_IN_FLIGHT } from '../jira/transport';
import type { Run } from './run';
import { readAgain } from './settle';

export const BATCH_SIZE = 100;
const BATCH_BYTES = 10e6;
export const ISSUE_BYTES = 25e6;

/** It bounds memory: one large issue is read at a time. */
const largeReads = pLimit(1);

/**
 * Works through issues in batches, several at once so that one is read while another commits, until the deadline is
 * near. `work` returns the issues that it left for smaller batches. Resolves with whether it got through them all.
 */
export async function inBatches(
  run: Run,
  ids: readonly string[],
  work: (batch: string[], allowance: Allowance) => Promise<string[]>,
): Promise<boolean> {
  const { ledger, tally, deadline } = run;
  const free = ids.filter((id) => !ledger.held.has(id));
  const goal = tally.reached + free.length;
  tally.planned += free.length;

  // Size shows only in reading, so a batch that turns out too large is done again in halves.
  const attempt = async (batch: string[], bytes: number): Promise<void> => {
    if (deadline.isNear) return;
    let rest: string[] = [];
    try {
      rest = await work(batch, new Allowance(bytes));
      tally.reach(batch.length - rest.length);
    } catch (error) {
      if (error instanceof OutOfTimeError) return;
      if (!(error instanceof TooLargeError)) throw error;
      if (batch.length > 1) {
        for (const half of chunk(batch, Math.ceil(batch.length / 2))) await attempt(half, bytes);
      } else if (bytes < ISSUE_BYTES) {
        await largeReads(() => attempt(batch, ISSUE_BYTES));
      } else {
        for (const id of batch) tally.markStuck(id, undefined, error);
        await readAgain(run, batch);
        tally.reach(batch.length);
      }
    }
    for (const slice of chunk(rest, SINGLE_READS)) await attempt(slice, bytes);
  };
  await mapSettled(chunk(free, BATCH_SIZE), MAX_IN_FLIGHT, (batch) => attempt(batch, BATCH_BYTES));
  return tally.reached === goal;
}
