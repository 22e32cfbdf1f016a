import pLimit from 'p-limit';
import { blameOnIssue, JiraEventsError, OutOfTimeError, RateLimitedError } from '../errors';
import type { Reading } from '../jira/reader';
import type { Step } from '../state/outbox';
import type { Packed } from '../state/packed';
import type { Row } from '../state/rows';
import { HOUR } from '../time';
import type { Run } from './run';

/** A step, a change to the index alone, or nothing until Jira's answers agree. */
export type Verdict = Step | { row: Row } | 'wait';
export type Judge = (id: string, snapshot: Packed | undefined) => Promise<Verdict>;

/** So many refusals in one commit are an outage, and going on would move every other issue into the outbox too. */
const OUTAGE = 100;

/** It bounds memory: one snapshot is open at a time. */
const openSnapshots = pLimit(1);

/** Judges each issue of a batch and commits the verdicts. An issue that cannot be judged is stuck, and it alone. */
export async function settle(
  run: Run,
  ids: readonly string[],
  judge: Judge,
  readings?: Map<string, Reading>,
): Promise<void> {
  const snapshots = await run.ledger.snapshots(ids);
  const verdicts = new Map<string, Verdict | Error>();
  try {
    for (const id of ids) {
      run.tally.waiting.delete(id);
      run.tally.stuck.delete(id);
      verdicts.set(id, await openSnapshots(() => judge(id, snapshots.get(id))).catch(blameOnIssue));
    }
  } catch (error) {
    // Judging can take a request for each issue, so each poll must keep what it had time for.
    if (error instanceof OutOfTimeError || error instanceof RateLimitedError) await apply(run, verdicts, readings);
    throw error;
  }
  await apply(run, verdicts, readings);
}

async function apply(run: Run, verdicts: Map<string, Verdict | Error>, readings?: Map<string, Reading>): Promise<void> {
  const { ledger, tally, deadline } = run;
  const steps: Step[] = [];
  const marks = new Map<string, Row>();
  const unsettled: string[] = [];
  for (const [id, verdict] of verdicts) {
    if (verdict === 'wait' || verdict instanceof Error) {
      unsettled.push(id);
      const reading = readings?.get(id);
      const error = verdict === 'wait' ? overlongWait(run, id) : verdict;
      if (error) tally.markStuck(id, reading?.kind === 'found' ? reading.issue.key : undefined, error);
      else tally.waiting.add(id);
    } else if ('snapshot' in verdict) {
      steps.push(verdict);
    } else if (verdict.row !== ledger.rows.get(id)) {
      marks.set(id, verdict.row);
    }
  }

  // Only a process that was suspended gets here so late, and its lease may be another's by now.
  if (Date.now() > deadline.endsAt)
    throw new JiraEventsError('The poll outlasted its lease', 'The next poll takes over.');
  await ledger.commit(steps, tally);
  await ledger.mark(marks);
  await readAgain(run, unsettled);
  tally.assertNoOutage(
    steps.map((step) => step.id),
    OUTAGE,
  );
}

function overlongWait({ ledger, startedAt, settings }: Run, id: string): Error | undefined {
  if (startedAt - (ledger.rows.get(id)?.readUntil ?? startedAt) <= HOUR + settings.pollInterval) return undefined;
  return new JiraEventsError(
    "Jira's search has disagreed with the issue for over an hour",
    'Have the issue reindexed.',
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
