import { chunk } from 'es-toolkit';
import pLimit from 'p-limit';
import { mapSettled } from '../concurrency';
import { blameOnIssue, JiraEventsError, OutOfTimeError, TooLargeError } from '../errors';
import { Allowance, MAX_IN_FLIGHT } from '../jira/transport';
import type { Step } from '../state/outbox';
import type { Packed } from '../state/packed';
import type { Row } from '../state/rows';
import type { Run } from './run';

export const BATCH_SIZE = 100;
const BATCH_BYTES = 10e6;
export const ISSUE_BYTES = 25e6;

/** A step, a change to the index alone, or nothing until Jira's answers agree. */
export type Verdict = Step | { row: Row } | 'wait';
export type Judge = (id: string, snapshot: Packed | undefined) => Promise<Verdict>;

/** These bound memory: one large issue is read at a time, and one snapshot is open at a time. */
const largeReads = pLimit(1);
const openSnapshots = pLimit(1);

/**
 * Works through issues in batches, several at once so that one is read while another commits, until the deadline is
 * near. Resolves with whether it got through them all.
 */
export async function inBatches(
  run: Run,
  ids: readonly string[],
  work: (batch: string[], allowance: Allowance) => Promise<void>,
): Promise<boolean> {
  const { ledger, tally, deadline } = run;
  const free = ids.filter((id) => !ledger.held.has(id));
  const goal = tally.reached + free.length;
  tally.planned += free.length;

  // Size shows only in reading, which precedes every write. So a batch that is too large can be done again in halves.
  const attempt = async (batch: string[], bytes: number): Promise<void> => {
    if (deadline.isNear) return;
    try {
      await work(batch, new Allowance(bytes));
      tally.reach(batch.length);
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
  };
  await mapSettled(chunk(free, BATCH_SIZE), MAX_IN_FLIGHT, (batch) => attempt(batch, BATCH_BYTES));
  return tally.reached === goal;
}

/** Judges each issue of a batch and commits the verdicts. An issue that cannot be judged is stuck, and it alone. */
export async function settle(
  run: Run,
  ids: readonly string[],
  judge: Judge,
  keyOf: (id: string) => string | undefined = () => undefined,
): Promise<void> {
  const { ledger, tally } = run;
  const snapshots = await ledger.snapshots(ids);
  const steps: Step[] = [];
  const marks = new Map<string, Row>();
  const unsettled: string[] = [];
  for (const id of ids) {
    tally.waiting.delete(id);
    const verdict = await openSnapshots(() => judge(id, snapshots.get(id))).catch(blameOnIssue);
    if (verdict === 'wait' || verdict instanceof Error) {
      unsettled.push(id);
      if (verdict === 'wait') tally.waiting.add(id);
      else tally.markStuck(id, keyOf(id), verdict);
    } else if ('snapshot' in verdict) {
      steps.push(verdict);
    } else if (verdict.row !== ledger.rows.get(id)) {
      marks.set(id, verdict.row);
    }
  }
  // Only a process that was suspended gets here so late, and its lease may be another's by now.
  if (Date.now() > run.deadline.endsAt)
    throw new JiraEventsError('The poll outlasted its lease', 'The next poll takes over.');
  await ledger.commit(steps, tally);
  await ledger.mark(marks);
  await readAgain(run, unsettled);
  // Going on would move every other issue into the outbox too.
  tally.assertNoOutage(
    steps.map((step) => step.id),
    BATCH_SIZE,
  );
}

/** Without this mark, a change that was not handled would fall behind the watermark. */
export function readAgain({ ledger, startedAt }: Run, ids: readonly string[]): Promise<void> {
  const marks = new Map<string, Row>();
  for (const id of ids) {
    const row = ledger.rows.get(id);
    if (row?.state === 'followed' && !row.readUntil) marks.set(id, { ...row, readUntil: startedAt });
  }
  return ledger.mark(marks);
}
