import { chunk } from 'es-toolkit';
import { mapSettled } from '../concurrency';
import { blameOnIssue } from '../errors';
import { LEFT_OUT } from '../jira/search';
import { MAX_IN_FLIGHT } from '../jira/transport';
import { hasLeft } from '../state/rows';
import { DAY, HOUR } from '../time';
import { BATCH_SIZE, readAgain } from './batches';
import type { Run } from './run';

/** Once a day: checks the query, forgets issues that left a day ago, and looks for changes that no listing showed. */
export async function sweep(run: Run): Promise<void> {
  const { progress, startedAt, settings, ledger, jira } = run;
  const nextDueAt = startedAt + DAY - HOUR - settings.pollInterval;
  progress.sweepDueAt ??= nextDueAt;
  if (progress.sweptTo === undefined && progress.sweepDueAt < startedAt) {
    await jira.search.checkQuery(jira.query);
    // A first run tells by these rows which of its issues are done, and `track: created` which were announced.
    if (!ledger.baseline?.firstRun && settings.track === 'updated') {
      const expired = ledger.idsWhere((row) => hasLeft(row) && (row.absentSince ?? 0) + DAY < startedAt);
      await ledger.mark(new Map(expired.map((id) => [id, null])));
    }
    progress.sweepDueAt = nextDueAt;
    progress.sweptTo = 0;
  }
  if (progress.sweptTo !== undefined) await markUnseenChanges(run, progress.sweptTo);
}

/** It goes by rising id, so that the next poll can take over where time ran out. */
async function markUnseenChanges(run: Run, sweptTo: number): Promise<void> {
  const { ledger, jira, progress, deadline, settings } = run;
  const liveStamps = settings.track === 'updated' && jira.search.liveStamps?.bind(jira.search);
  if (liveStamps) {
    const isSpent = deadline.share();
    const ids = ledger.idsWhere((row, id) => row.state === 'followed' && Number(id) > sweptTo);
    for (const round of chunk(
      ids.sort((a, b) => Number(a) - Number(b)),
      BATCH_SIZE * MAX_IN_FLIGHT,
    )) {
      if (isSpent()) return;
      await mapSettled(chunk(round, BATCH_SIZE), MAX_IN_FLIGHT, async (batch) => {
        const stamps = await liveStamps(batch).catch((error) => void blameOnIssue(error));
        await readAgain(
          run,
          batch.filter((id) => (stamps?.get(id) ?? LEFT_OUT) > (ledger.rows.get(id)?.updated ?? 0)),
        );
      });
      progress.sweptTo = Number(round.at(-1));
    }
  }
  progress.sweptTo = undefined;
}
