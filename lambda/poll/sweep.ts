import { chunk } from 'es-toolkit';
import { mapSettled } from '../concurrency';
import { blameOnIssue } from '../errors';
import { LEFT_OUT } from '../jira/search';
import { MAX_IN_FLIGHT } from '../jira/transport';
import { hasLeft } from '../state/rows';
import { DAY, HOUR } from '../time';
import { BATCH_SIZE } from './batches';
import type { Run } from './run';
import { readAgain } from './settle';

/** Once a day: checks the query, forgets issues that left a day ago, and looks for changes that no listing showed. */
export async function sweep(run: Run): Promise<void> {
  const { progress, startedAt, settings, ledger, jira } = run;
  const nextDueAt = startedAt + DAY - HOUR - settings.pollInterval;
  progress.sweepDueAt ??= nextDueAt;
  if (progress.sweptTo === undefined && progress.sweepDueAt < startedAt) {
    await jira.search.checkQuery(jira.query);
    progress.sweepDueAt = nextDueAt;
    if (settings.track === 'created') return;
    progress.sweptTo = 0;
    // A first run tells by these rows which of its issues are done.
    const expired = ledger.idsWhere((row) => hasLeft(row) && (row.absentSince ?? 0) + DAY < startedAt);
    if (!ledger.baseline?.firstRun) await ledger.mark(new Map(expired.map((id) => [id, null])));
  }
  if (progress.sweptTo !== undefined) await markUnseenChanges(run, progress.sweptTo);
}

/** It goes by rising id, so that the next poll can take over where time ran out. */
async function markUnseenChanges(run: Run, sweptTo: number): Promise<void> {
  const { ledger, progress, deadline } = run;
  const isSpent = deadline.share();
  const ids = ledger.idsWhere((row, id) => row.state === 'followed' && Number(id) > sweptTo);
  ids.sort((a, b) => Number(a) - Number(b));
  for (const round of chunk(ids, BATCH_SIZE * MAX_IN_FLIGHT)) {
    if (isSpent()) return;
    await mapSettled(chunk(round, BATCH_SIZE), MAX_IN_FLIGHT, async (batch) =>
      readAgain(run, await mayHaveChanged(run, batch)),
    );
    progress.sweptTo = Number(round.at(-1));
  }
  progress.sweptTo = undefined;
}

async function mayHaveChanged({ jira, ledger, startedAt }: Run, ids: readonly string[]): Promise<string[]> {
  const known = (id: string) => ledger.rows.get(id)?.updated ?? 0;
  // Where listings give `updated` for every issue, all that they can hide is a late second edit of the same second.
  if (!jira.search.liveStamps) return ids.filter((id) => known(id) > startedAt - 2 * DAY);
  const stamps = await jira.search.liveStamps(ids).catch((error) => void blameOnIssue(error));
  return ids.filter((id) => (stamps?.get(id) ?? LEFT_OUT) > known(id));
}
