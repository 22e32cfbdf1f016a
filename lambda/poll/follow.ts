import { JiraEventsError } from '../errors';
import type { Reading } from '../jira/reader';
import { isKnown, type Stamps } from '../jira/search';
import { hasLeft } from '../state/rows';
import { inBatches } from './batches';
import { judgeMatch } from './judge-match';
import type { Run } from './run';
import { type Judge, settle } from './settle';

/**
 * Reads listed issues and publishes their arrivals and updates. Those that turn out not to match after all are added
 * to `doubted`. Resolves with whether it got through them all.
 */
export function follow(run: Run, ids: readonly string[], listing: Stamps, doubted: Set<string>): Promise<boolean> {
  const { jira, ledger } = run;
  return inBatches(run, ids, async (batch, allowance) => {
    const readings = await jira.reader.read(batch, jira.query, allowance);
    const unproven = [...readings.keys()].filter((id) => needsConfirming(run, id, readings.get(id), listing.get(id)));
    const confirmed = unproven.length > 0 ? await jira.search.matching(unproven, jira.query) : undefined;
    if (batch.some((id) => readings.get(id)?.kind === 'missing')) await jira.prove();

    const judge: Judge = async (id, snapshot) => {
      const reading = readings.get(id);
      const listed = listing.get(id);
      const stamp = unproven.includes(id) ? confirmed?.get(id) : listed;
      if (reading?.kind === 'unreadable') throw reading.error;
      if (stamp === undefined) {
        const row = ledger.rows.get(id);
        if (row && !hasLeft(row)) doubted.add(id);
        return 'wait';
      }
      if (reading?.kind !== 'found') {
        throw new JiraEventsError('Jira finds the issue but does not serve it', "If this lasts, check Jira's index.");
      }
      // An earlier version's match says nothing of this one.
      const isAhead = isKnown(stamp) && reading.updated > stamp && reading.shows !== 'matching';
      const isStale = reading.updated < (isKnown(listed) ? listed : 0);
      return isAhead || isStale ? 'wait' : judgeMatch(run, reading, snapshot);
    };
    await settle(run, [...readings.keys()], judge, readings);
    return batch.filter((id) => !readings.has(id));
  });
}

/** Whether the version that was read may be another than the one that the listing saw matching. */
function needsConfirming(
  { jira, ledger, startedAt }: Run,
  id: string,
  reading: Reading | undefined,
  listed?: number,
): boolean {
  if (reading?.kind !== 'found') return reading?.kind === 'missing';
  if (reading.shows === 'matching') return false;
  const row = ledger.rows.get(id);
  if (jira.search.readsFromIndex || hasLeft(row)) return true;
  if (isKnown(listed)) return reading.updated !== listed;
  // Confirming all of a large first run would triple its requests, so there only what was edited since the listing is.
  return row?.state !== 'pending' || (reading.updated > startedAt && reading.updated <= Date.now());
}
