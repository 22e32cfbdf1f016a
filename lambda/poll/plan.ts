import { isKnown, type Stamps } from '../jira/search';
import { hasLeft, type Row } from '../state/rows';
import type { Run } from './run';

/** After a bulk edit, the latest are read early, and the rest once, when they fall due. */
const MOST_UNSETTLED = 1000;

/** The issues that need attention, by why they need it. */
export interface Plan {
  /** Followed or pending, and newly missing from the listing. */
  suspects: string[];
  changed: string[];
  arrivals: string[];
  /** Marked by an earlier poll, and due. */
  retries: string[];
  initial: string[];
  /** Missing from earlier listings too, without proof. */
  lost: string[];
  /** Changed so lately that another edit of the same second may yet show. */
  unsettled: string[];
}

export function plan(run: Run, listing: Stamps): Plan {
  const work: Plan = { suspects: [], changed: [], arrivals: [], retries: [], initial: [], lost: [], unsettled: [] };
  for (const [id, stamp] of listing) {
    const queue = queueOf(run, run.ledger.rows.get(id), stamp);
    if (queue) work[queue].push(id);
  }
  for (const [id, row] of run.ledger.rows) {
    const canLeave = row.state === 'pending' || (row.state === 'followed' && run.settings.track === 'updated');
    if (canLeave && !listing.has(id)) work[row.absentSince ? 'lost' : 'suspects'].push(id);
  }
  const readUntil = (id: string) => run.ledger.rows.get(id)?.readUntil ?? 0;
  work.unsettled = work.unsettled.sort((a, b) => readUntil(b) - readUntil(a)).slice(0, MOST_UNSETTLED);
  return work;
}

function queueOf({ settings, startedAt }: Run, row: Row | undefined, stamp: number): keyof Plan | undefined {
  if (!row) return 'arrivals';
  if (row.state === 'pending') return 'initial';
  if (settings.track === 'created') return hasLeft(row) && row.sequence === 0 ? 'arrivals' : undefined;
  if (hasLeft(row)) return isKnown(stamp) && stamp < row.updated ? undefined : 'arrivals';
  // Apart from the changed ones, which an issue that fails slowly would hold up.
  if (row.readUntil && row.readUntil <= startedAt) return 'retries';
  if (stamp > row.updated || row.absentSince) return 'changed';
  return row.readUntil ? 'unsettled' : undefined;
}
